"""`earnest import --users …`, from the command line to the database. The rules are tested in tests/sql/moving_in."""

import io
import json
from datetime import date, timedelta

import pytest

from api import value
from earnest.errors import EarnestError
from earnest.importer.input_file import open_input
from earnest.importer.layouts import PROGRAMME
from earnest.importer.options import Options
from earnest.importer.reader import Reader
from installation import problems
from races import attempt, overlap

pytestmark = pytest.mark.once

LAYOUTS = {layout.name: layout for layout in PROGRAMME}
FILES = {
    "streaks": "user,task,current,longest,last_day\nann,day,12,30,2024-01-13\nbob,day,0,,\n",
    "completions": "user,task,completed_at\nann,day,2024-01-13 08:00\nann,join,\nann,day,2024-01-12 08:00\n",
    "referrals": "referee,referrer\nbob,ann\nann,\n",
    "codes": "user,code\nann,Ann-1\n",
    "balances": f"user,currency,amount\nann,USD,1234.5\nbob,USD,20\nbob,PTS,{10**36 + 1}\n",
    "users": "user,timezone,telegram_id,joined_at\nann,Europe/Berlin,11,2021-05-13\nbob,,,\n",
}
SUMMARY = f"""\
Read 2 users: 2 new, 0 already there.
Read 3 balances: 3 new, 0 already there.
  PTS: {10**36 + 1:,} new, 0 already there.
  USD: 1,254.50 new, 0.00 already there.
  Read values with a decimal-point, because of '1234.5' on line 2.
Read 1 code: 1 new, 0 already there.
Read 2 referrals: 1 new, 0 already there, 1 empty.
Read 3 completions: 3 new, 0 already there.
Read 2 streaks: 1 new, 0 already there, 1 empty.
"""


@pytest.fixture
def move_in(cli, db, tmp_path):
    db.execute("""
        select earnest.create_currency('PTS', 0), earnest.create_currency('USD', 2);
        select earnest.create_task('join', 'PTS', 5), earnest.create_task('day', 'PTS', 1, 'daily');
    """)

    def move_in(files, *flags, **options):
        for kind, content in files.items():
            (tmp_path / f"{kind}.csv").write_text(content, encoding="utf-8")
        return cli("import", *(f"--{kind}={tmp_path / kind}.csv" for kind in files), *flags, **options)

    return move_in


def contents(db):
    """Every row of every table, but for who last locked a user."""
    tables = db.execute("select tablename from pg_tables where schemaname = 'earnest_private'").fetchall()
    rows = "select array(select to_jsonb(t) - 'locked_by' - 'locked_at' from earnest_private.{} t order by 1)"
    return {table: value(db, rows.format(table)) for (table,) in tables}


def read(kind, content, **flags):
    with open_input(io.BytesIO(content.encode()), "utf-8") as file:
        items = [item for chunk in Reader(file, Options(LAYOUTS[kind], **flags)).chunks() for item in chunk.items]
    return [tuple(getattr(item, field) for field in LAYOUTS[kind].fields) for item in items]


def test_a_dry_run_tells_what_the_import_then_does_and_a_repeat_changes_nothing(move_in, db):
    before = contents(db)
    assert move_in(FILES, "--dry-run").stdout == "Dry run: nothing was kept.\n" + SUMMARY
    assert contents(db) == before

    assert move_in(FILES).stdout == SUMMARY
    assert attempt(db, "select earnest.claim_task('ann', 'join', 'key')").error == "already_claimed"
    assert value(db, "select longest_days from earnest.streaks('ann')") == 30
    assert problems(db) == []

    before = contents(db)
    assert "  USD: 0.00 new, 1,254.50 already there.\n" in move_in(FILES).stdout
    assert contents(db) == before


def test_a_bad_row_in_the_last_file_is_named_and_no_file_is_kept(move_in, db):
    result = move_in(FILES | {"streaks": FILES["streaks"] + "\nann,day,1,,2024-01-13\n"})
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: nothing was imported: streaks in streaks.csv: line 5: the streak at 'day'")
    assert value(db, "select count(*) from earnest.users") == 0


def test_one_export_serves_for_several_kinds_and_samples_come_last(move_in, db):
    export = "Members\nId;Points;Invited by;Zone\nann;1.500,00;;Asia/Tokyo\nbob;20;ann;\n"
    columns = ["--column=amount=Points", "--column=referee=Id", "--column=referrer=Invited by", "--user-column=Id"]
    result = move_in(
        dict.fromkeys(("users", "balances", "referrals"), export),
        *("-", "--currency=PTS", "--column=users.timezone=Zone", *columns),
        input="id,kind,occurred_at\nann,steps,2024-01-13T20:00Z\n",
    )
    assert "  Ignored columns: 'Points', 'Invited by'.\n" in result.stdout, result.stderr
    assert value(db, "select earnest.balance('ann', 'PTS')") == 1500
    assert db.execute("select referee, referrer from earnest.referrals").fetchall() == [("bob", "ann")]
    assert value(db, "select local_date from earnest.samples") == date(2024, 1, 14)


def test_completions_are_sent_in_order_and_keep_their_lines(move_in, db):
    db.execute("select earnest.upsert_user('ann')")
    newest_first = "user,completed_at\n" + "".join(f"ann,{date(2024, 1, 1) - timedelta(n)}\n" for n in range(10_100))
    refused = move_in({}, "--completions=-", "--task=day", input=newest_first + "abe\u0301,2024-01-01\n").stderr
    assert "completions in <stdin>: line 10102: there is no user" in refused
    assert "(not NFC)" in refused

    assert "10,100 new" in move_in({"completions": newest_first}, "--task=day").stdout
    assert value(db, "select longest_days from earnest.streaks('ann')") == 10_100
    # Had the second batch been the older, all of the first would have been renumbered.
    assert value(db, "select array_agg(tally order by attempt_id) from earnest_private.task_completions") == (
        list(range(1, 10_101))
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name a FILE"),
        ("--users - --codes -", "Only one file can be standard input"),
        ("--users - --users -", "takes one file"),
        ("--users - --currency PTS", "--currency fits none of the files"),
        ("--users - --column codes.user=Id", "--column codes.user fits none of the files"),
        ("--users - --column Id", "not FIELD=NAME"),
        ("--balances - --currency PTS --column currency=Unit", "not both"),
    ],
)
def test_a_flag_that_would_be_passed_over_is_refused(cli, arguments, cause):
    result = cli("import", *arguments.split(), url="", input="")
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("kind", "content", "rows"),
    [
        ("users", "user\nann\n007\n", [("ann", None, None, None), ("007", None, None, None)]),
        ("users", "User\n\nUser;Telegram ID\nann;11.0\n", [("ann", None, "11.0", None)]),
        (
            "users",
            "user,joinedAt\nann,\nbob,01/02/2024\ncy,13/02/2024\n",
            [("ann", None, None, None), ("bob", None, None, "2024-02-01"), ("cy", None, None, "2024-02-13")],
        ),
        ("codes", "sep=|\nuser|code\nann|0042\nbob|\n", [("ann", "0042"), ("bob", None)]),
        ("codes", '{"user": 7}\n{"user": 8, "code": "x"}\n', [("7", None), ("8", "x")]),
        (
            "streaks",
            "user;task;current;longest;last day\nann;day;1.200;1.200,0;13 Jan 2024\nbob;day;0;;\n",
            [("ann", "day", "1200", "1200.0", "2024-01-13"), ("bob", "day", "0", None, None)],
        ),
    ],
)
def test_a_file_is_read_as_it_is_meant(kind, content, rows):
    assert read(kind, content) == rows


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("balances", "user,points\nann,5\n", "--column balances.currency=NAME (or --currency, one for all rows)"),
        ("balances", "user,currency,amount\nann,PTS,\n", "line 2: amount is empty"),
        ("balances", "user;currency;amount\nann;PTS;1,500\n", "line 2: amount '1,500' could be"),
        (
            "balances",
            '{"user": "a", "currency": "b", "amount": 1}\n{"user": "a", "currency": "b"}\n',
            "amount is empty",
        ),
        ("balances", "ann,PTS,5\nuser,currency,amount\nzoe,PTS,5\n", "line 1: this looks like a balance"),
        ("codes", "ann,x\nuser,code\nzoe,y\n", "line 1: this looks like a code"),
        ("codes", '{"user": "ann"}\n', "no line has the key 'code'"),
        ("users", "ann\nuser\nzoe\n", "line 1: this looks like a user"),
        ("users", "user,telegram_id\nann,5.55E+09\n", "line 2: telegram_id '5.55E+09' is an id that was turned"),
        ("users", "user,joined_at\nann,\nbob,soon\n", "line 3: joined_at 'soon' is not a date"),
        ("referrals", "referee,referrer\n,ann\n", "line 2: referee is empty"),
    ],
)
def test_a_fault_is_named_by_line_and_cause(kind, content, cause):
    with pytest.raises(EarnestError) as raised:
        read(kind, content)
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    ("function", "item", "rival", "refusal"),
    [
        ("completions", {"user": "a", "task": "join"}, "claim_task('a', 'join', 'k')", "already_claimed"),
        (
            "balances",
            {"user": "a", "currency": "PTS", "amount": 5},
            "record_opening_balance('a', 'PTS', 5, 'k')",
            "opening_balance_exists",
        ),
        # The two links that close this circle share no user.
        ("referrals", {"referee": "b", "referrer": "c"}, "attach_referral('d', 'code-a')", "circular_referral"),
    ],
)
@pytest.mark.usefixtures("move_in")
def test_live_traffic_waits_for_an_import_and_then_respects_it(db, connect, function, item, rival, refusal):
    links = [{"referee": "a", "referrer": "b"}, {"referee": "c", "referrer": "d"}]
    db.execute(f"""
        select earnest.upsert_user(u) from unnest('{{a, b, c, d}}'::text[]) u;
        select earnest.import_referrals('{json.dumps(links)}');
        select earnest.import_referral_codes('[{{"user": "a", "code": "code-a"}}]');
    """)
    _, outcome = overlap(
        connect, f"select earnest.import_{function}('{json.dumps([item])}')", f"select earnest.{rival}"
    )
    assert (outcome.waited, outcome.error) == (True, refusal)
