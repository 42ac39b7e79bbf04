"""Seeded hypothesis against the parsers that Earnest has of its own: each reads a text rightly, or refuses by name."""

import asyncio
import copy
import csv
import io
import json
import re
from contextlib import suppress
from dataclasses import astuple
from datetime import timedelta
from decimal import Decimal
from functools import partial
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode

import hypothesis
import pytest
from furnished import furnished, init_data
from hypothesis import strategies as st

from api import value
from earnest import catalog, destinations, signatures
from earnest.bot import Bot
from earnest.csv_export import as_csv
from earnest.errors import EarnestError
from earnest.importer.input_file import open_input
from earnest.importer.options import Options
from earnest.importer.reader import Reader
from earnest.keyring import KeyRing
from earnest_api.console import forms
from earnest_api.operation import Operation
from earnest_api.problems import Problem
from earnest_api.routes import ROUTES
from earnest_worker import bot_api, crypto_pay, lines, payer, telegram_out
from earnest_worker.calls import Reply
from fake_provider import completion
from fake_telegram import visible_text
from races import attempt

pytestmark = pytest.mark.once

BOT = Bot("42:TEST")
STORABLE = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
ODD_JSON = (b"[" * 5000 + b"]" * 5000, b"9" * 5000, b"1e999", b"2147483648", b'"\\u0000"', b'"\\ud800"', b'"\xff"')


def pieces(*words, most=8):
    """Texts that come close to a grammar, as random ones never do."""
    return st.lists(st.one_of(*[st.sampled_from(words)] * 5, STORABLE), max_size=most).map("".join)


@st.composite
def damaged(draw, *originals):
    """One of them, with a few stretches cut, repeated or replaced."""
    data = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.integers(0, 6))
        patch = st.binary(max_size=3) | st.sampled_from(
            [data[start:end] * 2, *(bytes([c]) for c in b'",;\n\r\t.-9e\0')]
        )
        data = data[:start] + draw(patch) + data[end:]
    return data


@st.composite
def altered(draw, *documents):
    """As JSON, with one member at any depth replaced or added."""

    def marked(node):
        if not isinstance(node, dict | list) or not node:
            return "HERE"
        place, node = (
            draw(st.sampled_from([*node, "extra"] if isinstance(node, dict) else range(len(node)))),
            node.copy(),
        )
        node[place] = "HERE" if place == "extra" or draw(st.integers(0, 3)) == 3 else marked(node[place])
        return node

    odd = draw(st.sampled_from(ODD_JSON) | JSON.map(lambda found: json.dumps(found).encode()))
    return json.dumps(marked(draw(st.sampled_from(documents)))).encode().replace(b'"HERE"', odd)


def answers(*documents):
    return altered(*documents) | damaged(*(json.dumps(document).encode() for document in documents))


@pytest.fixture
def fuzz(seed, scale):
    """`@fuzz(strategies)` runs the function there and then."""

    def fuzz(*strategies):
        settings = hypothesis.settings(
            max_examples=scale(20, 600),
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        return lambda check: hypothesis.seed(seed)(settings(hypothesis.given(*strategies)(check)))()

    return fuzz


@pytest.fixture(scope="module")
def programme(server, template):
    with furnished(server, template) as programme:
        yield programme


@pytest.fixture(scope="module")
def ask(programme):
    """The rows of a statement, which is then rolled back, or None for a refusal from the catalogue."""
    db, catalogued = programme.db, catalog.read_errors(programme.db)

    def ask(statement, *parameters):
        with db.transaction(force_rollback=True):
            outcome = attempt(db, lambda conn: conn.execute(statement, parameters).fetchall())
        assert outcome.error in (None, *catalogued), outcome.message
        return None if outcome.error else outcome.rows

    return ask


def read_file(content, **flags):
    with open_input(io.BytesIO(content), "utf-8-sig") as file:
        return [item for chunk in Reader(file, Options(**flags)).chunks() for item in chunk.items]


def test_the_importer_reads_a_damaged_file_or_says_what_is_wrong(fuzz):
    files = (
        b'user,kind,occurred_at,value\nann,steps,2024-01-13 08:30,5\n"b,ob",steps,13/01/2024 6:05 PM,"1,234.5"\n',
        b"\xef\xbb\xbfSteps\r\n\r\nuser;kind;occurred_at;value\r\nann;steps;13.01.2024 08:30+01:00;1.234,5\r\n",
        b"sep=\t\nuser\tkind\toccurred_at\nann\tsteps\tMon, 15 Jan 2024\n",
    )
    record = {"user": "ann", "kind": "steps", "occurred_at": "2024-01-13T08:30Z", "value": 1.5}

    @fuzz(damaged(*files) | answers(record), st.sampled_from([None, True, False]))
    def check(content, flag):
        with suppress(EarnestError):
            for item in read_file(content, day_first=flag, decimal_comma=flag):
                assert re.match(r"\d{4}-\d\d-\d\d", item.occurred_at)
                assert item.value is None or Decimal(item.value).is_finite()


def test_the_importer_never_misreads_a_time_or_a_number(fuzz):
    spellings = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%a, %d %b %Y %I:%M:%S %p", "%B %d, %Y at %H:%M:%S"]

    @fuzz(st.datetimes(), st.sampled_from(spellings), st.integers(0, 10**30), st.booleans(), st.sampled_from(",;\t"))
    def check(time, spelling, thousandths, comma, delimiter):
        time, number = time.replace(microsecond=0), Decimal(f"{thousandths}e-3")
        written = f"{number:,f}".translate(str.maketrans(",.", ".,") if comma else {})
        row = "ann", "k", time.strftime(spelling.replace("%Y", f"{time.year:04}")), written
        file = io.StringIO()
        csv.writer(file, delimiter=delimiter).writerows([("user", "kind", "occurred_at", "value"), row])
        [item] = read_file(file.getvalue().encode(), day_first=True, decimal_comma=comma)
        assert (item.occurred_at.replace(" ", "T"), Decimal(item.value)) == (time.isoformat(), number)


def test_damaged_init_data_is_refused_unless_it_still_says_the_same(fuzz):
    genuine = init_data(BOT.token)
    assert BOT.read_init_data(genuine)

    @fuzz(damaged(genuine.encode()).map(lambda data: data.decode("latin-1")))
    def check(text):
        assert BOT.read_init_data(text) is None or sorted(parse_qsl(text)) == sorted(parse_qsl(genuine))


def test_a_signature_holds_for_its_own_id_time_and_body_alone(fuzz):
    secrets, body = ["whsec_c2VjcmV0"], b'{"status": "paid"}'
    genuine = signatures.signed_headers(secrets, "msg_1", body)
    assert signatures.is_signed(secrets, genuine, body)
    message = "|".join(genuine.values()).encode() + b"|" + body

    @fuzz(damaged(message))
    def check(data):
        *texts, sent = data.split(b"|", 3)
        headers = dict(zip(genuine, (text.decode("latin-1") for text in texts), strict=False))
        if signatures.is_signed(secrets, headers, sent):
            assert (headers["webhook-id"], sent) == ("msg_1", body)
            assert int(headers["webhook-timestamp"]) == int(genuine["webhook-timestamp"])
            assert genuine["webhook-signature"] in headers["webhook-signature"]


def test_a_console_form_gives_arguments_or_a_problem(fuzz, programme):
    entries = catalog.read_entries(programme.db)
    operations = [o for route in ROUTES if (o := Operation(route, entries[route.target])).fields]
    texts = pieces(
        "1", "0", "9" * 20, ".", ",", " ", "e", "-", "days", "min", "NaN", "2026-03-04T12:00", "{}", "٣", most=4
    )
    texts |= st.sampled_from(ODD_JSON).map(lambda odd: '{"a":' + odd.decode("latin-1") + "}")
    places = st.sampled_from(["", "", ".0", ".0.amount", ".*.decision", "."])

    @fuzz(st.sampled_from([(o, field) for o in operations for field in o.fields]), places, texts, st.none() | texts)
    def check(target, place, text, was):
        operation, field = target
        fields = {field.name + place: text} | ({"_was": was} if was else {})
        only_that = copy.copy(operation)
        only_that.fields = [field]
        with suppress(Problem):
            assert forms.arguments_of(only_that, forms.read_fields(urlencode(fields))).keys() <= {field.name}


def test_a_duration_comes_back_from_a_form_as_it_was_shown(fuzz, programme):
    [route] = (route for route in ROUTES if route.target == "update_leaderboard")
    operation = Operation(route, catalog.read_entries(programme.db)[route.target])

    @fuzz(st.timedeltas(timedelta(0), timedelta(days=3660)) | st.integers(0, 87_840).map(lambda n: timedelta(hours=n)))
    def check(duration):
        seconds = Decimal(duration // timedelta(microseconds=1)) / 10**6
        fields = {"board": "top", "settles_after": forms.duration_in_words(f"PT{seconds:f}S")}
        assert forms.arguments_of(operation, fields)["settles_after"] == duration


def test_what_follows_payto_is_never_left_in_an_update(fuzz, programme):
    commands = st.from_regex(r"\A\s{0,2}/(payto|PayTo)(@[a-z_]{1,4})?\s{1,2}\Z")
    kinds = st.sampled_from(["message", "edited_message", "channel_post"])

    @fuzz(commands, STORABLE, kinds, st.sampled_from(["text", "caption"]), st.sampled_from((b"0", *ODD_JSON)))
    def check(command, more, kind, field, odd):
        destination = f"IBAN0012{more}IBAN0012"
        message = {"chat": {"type": "private"}, field: command + destination, "entities": [{"length": 9}]}
        update = {"update_id": 1, kind: message | {"reply_to_message": message}, "extra": "HERE"}
        sealed = destinations.seal_update(json.dumps(update).encode().replace(b'"HERE"', odd))
        assert b"IBAN0012" not in sealed
        if b"sealed_destination" in sealed:
            stored = json.loads(sealed, parse_int=str)["message"]["sealed_destination"]
            opened = KeyRing.configured().open(f"{stored['encrypted']} {destinations.CONTEXT}{stored['id']}")
            assert opened == destination


MARKUP = pieces(
    *("<b>", "</b>", "<i>", "</i>", "<B>", '<a href="x">', "</a>", '<span class="tg-spoiler">', "</span>", "<pre>"),
    *(
        "</pre>",
        "<",
        ">",
        "&",
        "&amp;",
        "&#",
        "&#x",
        "55296;",
        "D800;",
        "65;",
        "0;",
        "{name}",
        "{",
        "}",
        "x",
        " ",
        "\n",
    ),
    *("<b>{name}</b>", "&{name};", "<i>x</i>", "&#32;"),
    most=5,
)


def test_a_message_that_is_accepted_is_one_that_telegram_can_show(fuzz, ask):
    @fuzz(MARKUP)
    def check(body):
        if ask("select earnest.send_message('ann', %s, 'key', html => true)", body):
            assert visible_text(body).strip(" \n\r\t")


def test_a_template_that_is_accepted_shows_any_value_as_text(fuzz, ask):
    def shown(body, name):
        rows = ask(
            "select earnest.preview_template('start', null, %s, jsonb_build_object('name', %s::text))", body, name
        )
        return rows and visible_text(rows[0][0])

    @fuzz(MARKUP, st.sampled_from(["<b>", "</b>", "&amp;", "a >_< & b", "{name}", "\\1", "%s"]))
    def check(body, name):
        if plain := shown(body, "PLAIN"):
            assert shown(body, name) == plain.replace("PLAIN", name)


def test_any_cursor_gives_a_page_or_a_refusal(fuzz, ask, programme):
    cursors = {route.target: route.cursor for route in ROUTES if route.cursor}
    paged = [
        (call, [cursor.encode() for (cursor,) in ask(f"select {cursors[call.entry.name]}::text from ({query}) page")])
        for call in programme.calls
        if ("cursor", "text") in ((argument.name, argument.type) for argument in call.entry.arguments)
        for query in [call.statement()]
    ]
    assert sum(bool(real) for _, real in paged) > 8
    swollen = partial(re.sub, rb"\d+", lambda digits: b"9" * len(digits[0]))

    @fuzz(st.sampled_from(paged), st.data())
    def check(page, data):
        call, real = page
        cursor = data.draw(damaged(b"", *real, *map(swollen, real))).decode("latin-1").replace("\0", "")
        ask(call.statement(cursor=cursor).replace("%", "%%"))


def test_the_bot_handles_any_command_or_button_and_answers_in_valid_html(fuzz, programme):
    db, sender = programme.db, {"id": 1001, "first_name": "<Ann>"}
    commands = st.sampled_from(
        [
            "start",
            "balance",
            "tasks",
            "answer",
            "streak",
            "box",
            "invite",
            "history",
            "stop",
            "help",
            "top",
            "withdraw",
            "payto",
        ]
    )
    words = pieces(
        "PTS", " ", "1", "0", "9" * 40, ".", ",", "-", "e", "NaN", "top", "quiz", "<", "&", "\n", "٣", most=4
    )
    buttons = st.sampled_from(["claim", "start", "tasks", "box", "top", "withdraw", "cancel", ""])
    messages = st.builds("/{} {}".format, commands, words).map(
        lambda text: {"message": {"from": sender, "chat": {"type": "private"}, "date": 1, "text": text}}
    )
    taps = st.builds("earnest:{}:{}".format, buttons, words | st.integers(0, 9) | st.uuids()).map(
        lambda data: {"callback_query": {"id": "1", "from": sender, "data": data}}
    )

    @fuzz(messages | taps)
    def check(update):
        with db.transaction(force_rollback=True):
            sealed = destinations.seal_update(json.dumps(update | {"update_id": 1}).encode()).decode()
            db.execute("select earnest.record_telegram_update(%s, 1), earnest.run_step('telegram-updates')", [sealed])
            assert db.execute("select last_error, body from earnest_private.telegram_updates").fetchall() == [
                (None,) * 2
            ]
            replies = "select payload ->> 'text' from earnest_private.outbox_messages where lane = 'telegram:replies'"
            assert all(text is None or visible_text(text).strip() for (text,) in db.execute(replies))


def test_any_answer_of_a_payout_provider_can_be_recorded(fuzz, ask, programme):
    withdrawal = value(programme.db, "select id from earnest.user_withdrawals('payee')")
    transfer = {"transfer_id": 1, "user_id": 2, "asset": "USDT", "amount": "1.00", "status": "completed"}

    def record(outcome, error, report):
        settle = "select earnest.settle_payout(md5('any')::uuid, %s, %s, 200, %s, %s)"
        assert ask(settle, withdrawal, outcome, error, report and json.dumps(report)) == [(True,)]

    @fuzz(answers({"status": "paid", "reference": "r"}, {"status": "not_paid", "reason": "why"}))
    def check_payer(body):
        kind, _, error, report = astuple(payer._outcome(Reply(200, body)))
        record(kind, error, report)

    @fuzz(answers({"ok": True, "result": transfer}, {"ok": False, "error": {"name": "USER_NOT_FOUND"}}))
    def check_crypto_pay(body):
        found, error = crypto_pay._read(Reply(200, body), crypto_pay._Transfer)
        record("reported" if found else "unknown", error, found and found.report() | {"status": "paid"})


def test_any_answer_of_telegram_can_be_recorded(fuzz, ask, programme):
    [message] = (call.arguments["message_id"] for call in programme.calls if call.entry.name == "settle_telegram_call")
    refusal = {"ok": False, "description": "Too Many Requests", "parameters": {"retry_after": 5}}

    @fuzz(answers(refusal, {"ok": True, "result": {"status": "member", "is_member": True}}))
    @hypothesis.example(b'{"ok": false, "description": "\\u0000", "result": {"status": "\\u0000"}}')
    @hypothesis.example(b'{"ok": false, "parameters": {"retry_after": 2147483648}}')
    @hypothesis.example(b'{"ok": true, "result": %s}' % ODD_JSON[0])
    def check(body):
        async def post(*_, **__):
            return Reply(429, body)

        answer = asyncio.run(bot_api.call(SimpleNamespace(post=post), BOT, "getChatMember", {}))
        told = answer.status, answer.description, answer.parameters.retry_after, telegram_out._standing(answer)
        assert ask("select earnest.settle_telegram_call(1, md5('any')::uuid, %s, %s, %s, %s, true, %s)", message, *told)


def test_any_answer_of_the_lines_provider_gives_one_short_line_or_none(fuzz):
    @fuzz(
        answers(json.loads(completion("Well done"))) | pieces("word ", "x" * 239, "\n", "\x01", "\x85").map(completion)
    )
    def check(body):
        line = lines.read_line(body)
        assert len(line) <= lines.LONGEST_LINE
        assert not re.search(r"[\x00-\x1f\x7f-\x9f]", line)


def test_a_csv_reads_back_whole_and_no_cell_is_a_formula_under_any_separator(fuzz):
    @fuzz(st.lists(pieces(*"=+-@\"',;\t\r\n x", most=5), min_size=2, max_size=2))
    def check(cells):
        written = as_csv(["a", "b"], [dict(zip("ab", cells, strict=True))], (), header=False)
        [read] = csv.reader(io.StringIO(written, newline=""))
        assert [cell.replace("'", "") for cell in read] == [cell.replace("'", "") for cell in cells]
        for separator in ",;\t":
            rows = csv.reader(io.StringIO(written, newline=""), delimiter=separator)
            assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))] == []
