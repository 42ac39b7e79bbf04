"""Each public function, with one odd value among valid ones, answers or refuses from the catalogue."""

import json
import random
import time
from collections import Counter
from itertools import islice

import pytest
from furnished import furnished

from earnest import catalog
from races import attempt

pytestmark = pytest.mark.once

# No compression makes it fit an index.
WIDEST = "".join(map(chr, random.Random(0).choices(range(0x20000, 0x2A000), k=255)))
ODD = {
    "text": ["", " ", "\n", "\x01", "'\"\\%s%{$1}(", "-1", "9" * 40, "infinity", WIDEST, WIDEST * 40, "x" * 100_000],
    "boolean": ["true", "false"],
    "integer": ["0", "-1", "32768", "2000000000", "2147483647", "-2147483648"],
    "bigint": ["0", "-1", "2147483648", "9223372036854775807", "-9223372036854775808"],
    "numeric": ["0", "-1", "NaN", "Infinity", "-Infinity", "0.5", "9" * 38, "1e38", "9e131071", "1e-16383", "1e-18"],
    "uuid": ["00000000-0000-0000-0000-000000000000"],
    "bytea": ["", "\\x00", "\\x" + "ff" * 32, "\\x" + WIDEST.encode().hex() * 10],
    "date": ["infinity", "-infinity", "4713-01-01 BC", "0001-01-01", "0001-01-03", "9999-12-29", "5874897-12-31"],
    "time without time zone": ["00:00", "24:00", "23:59:59.999999"],
    "timestamp with time zone": [
        *("infinity", "-infinity", "4713-01-01Z BC", "0001-01-03Z", "9999-12-29Z", "294276-12-31 23:59:59Z")
    ],
    "interval": [
        "0",
        "-1 second",
        "1 microsecond",
        "3660 days",
        "178000000 years",
        "-1 year 360 days",
        "2562047788:00",
    ],
}
ODD_JSON = [
    *("null", "true", "0", "-1", "0.5", "2147483648", "1e19", "9e131071", "1e-16383", "[]", "{}", "[null]", "[[]]"),
    *("[{}]", '{"": null}', '{"a":' * 200 + "1" + "}" * 200, "[9e131071, 0e-16383]"),
    *map(json.dumps, ("", " ", "\x01", "NaN", "1e9999", "9" * 40, "0000-00-00", "0001-01-01", WIDEST, WIDEST * 40)),
    *map(json.dumps, ("9999-12-31T23:59:59-15:59", "2026-02-30T12:00Z", "2026-03-04T12:00+99")),
]

# A step keeps a row's failure, and goes on.
WORK_A_DAY_LATER = """
    select tests.set_clock('2026-03-05 13:00Z'); select earnest.run_step(s.name) from earnest.steps s;
    do $$ declare v_error text := (
        select last_error from earnest_private.job_runs union select last_error from earnest_private.arrival_queue
        union select last_error from earnest_private.follow_ups
        union select last_error from earnest_private.pending_postings
        union select last_error from earnest_private.leaderboard_schedules
        union select last_error from earnest_private.reminder_deliveries
        order by 1 limit 1
    ); begin assert v_error is null, v_error; end $$
"""


def odd_values(type, valid):
    yield None
    if type in ("json", "jsonb"):
        yield from ODD_JSON
        yield from spoiled(valid)
    elif type.endswith("[]"):
        items = [json.dumps(item, ensure_ascii=False) for item in ODD[type[:-2]]]
        yield from ("{}", "{null}", "{{1,1},{1,1}}", "[-5:-5]={1}", f"{{{','.join('1' * 10_001)}}}")
        yield from (f"{{{item}}}" for item in items)
    else:
        yield from ODD[type]


def spoiled(document):
    """As JSON, with one member at any depth left out or replaced."""
    members = document.items() if isinstance(document, dict) else enumerate(document if type(document) is list else ())
    for place, member in members:
        marked = document.copy()
        marked[place] = "HERE"
        yield from (json.dumps(marked).replace('"HERE"', odd) for odd in (*ODD_JSON, *spoiled(member)))
        del marked[place]
        yield json.dumps(marked)


@pytest.fixture(scope="module")
def programme(server, template):
    with furnished(server, template) as programme:
        yield programme


def outcome_of(db, statement):
    db.execute("begin; set local statement_timeout = '10s'")
    outcome = attempt(db, lambda conn: conn.execute(f"{statement}; set constraints all immediate"))
    db.execute("rollback")
    return outcome


def test_every_function_has_a_call_that_succeeds(programme):
    outcomes = {call.statement(): outcome_of(programme.db, call.statement()) for call in programme.calls}
    failures = [f"{statement}: {outcome.message}" for statement, outcome in outcomes.items() if outcome.error]
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("name", ["settle_line", "settle_payout", "settle_telegram_call"])
def test_a_status_code_that_http_does_not_have_is_refused_by_name(programme, name):
    call = next(call for call in programme.calls if call.entry.name == name)
    assert outcome_of(programme.db, call.statement(status_code=32_768)).error == "invalid_argument"


def test_no_odd_argument_gets_a_raw_error(programme, seed, scale, report):
    db, chance = programme.db, random.Random(seed)
    catalogued, counts, raw, slowest = catalog.read_errors(db), Counter(), {}, (0, "")
    for call in programme.calls:
        for argument in call.entry.arguments:
            null, *others = odd_values(argument.type, call.arguments.get(argument.name))
            for odd in (null, *chance.sample(others, scale(len(others) // 20 + 1, len(others)))):
                began, place = time.monotonic(), f"{call.entry.name}({argument.name})"
                outcome = outcome_of(db, call.statement(**{argument.name: odd}))
                slowest = max(slowest, (time.monotonic() - began, place))
                counts[bool(outcome.error)] += 1
                if outcome.error and outcome.error not in catalogued:
                    raw.setdefault(f"{place}: {outcome.message[:60]}", f"{odd!r:.150} {outcome.message[-200:]}")
    assert not raw, "\n".join(f"{place} <- {odd}" for place, odd in raw.items())
    report(
        f"Odd arguments: {counts[False]:,} answered and {counts[True]:,} refused by name,"
        f" the slowest, {slowest[1]}, in {slowest[0]:.1f} s"
    )


@pytest.mark.full
def test_nothing_odd_that_is_accepted_fails_the_worker_or_a_reader_later(programme, seed):
    db, chance = programme.db, random.Random(seed)
    views = [call.statement() for call in programme.calls if call.entry.kind == "view"]
    afterwards = "; ".join((WORK_A_DAY_LATER, *views))
    failures = {}
    for call in programme.calls:
        for argument in call.entry.arguments * call.entry.writes:
            odd = list(odd_values(argument.type, call.arguments.get(argument.name)))
            statements = (call.statement(**{argument.name: given}) for given in chance.sample(odd, len(odd)))
            accepted = (statement for statement in statements if not outcome_of(db, statement).error)
            for statement in islice(accepted, 1):
                if (outcome := outcome_of(db, f"{statement}; {afterwards}")).error:
                    failures[f"{call.entry.name}({argument.name})"] = f"{statement:.300}: {outcome.message:.200}"
    assert not failures, "\n".join(f"{place}: {failure}" for place, failure in failures.items())
