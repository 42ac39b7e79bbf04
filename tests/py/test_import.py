"""`earnest import`, from the command line to the database."""

import os
import pty
import signal
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from psycopg.types.json import Jsonb

pytestmark = pytest.mark.once

HEADER = "user,kind,occurred_at,value,ref\n"
STEPS = "--user-column Id --time-column ActivityHour --value-column StepTotal --kind steps"
SLEEP = "--user-column Id --time-column SleepDay --value-column TotalMinutesAsleep --kind sleep"


def history(count, user="ann"):
    return "".join(f"{user},steps,2020-01-13 08:00,1,r{number}\n" for number in range(count))


def one(db, query):
    return db.execute(query).fetchone()


def count_samples(db):
    return one(db, "select count(*) from earnest.samples")[0]


def record(conn, user):
    sample = {"user": user, "kind": "sleep", "occurred_at": "2020-01-13"}
    conn.execute("select from earnest.record_arrivals(%s)", [Jsonb([sample])])


def wait_until(db, query):
    deadline = time.monotonic() + 30
    while not db.execute(query).rowcount:
        assert time.monotonic() < deadline, query
        time.sleep(0.02)


@pytest.fixture
def load(cli, tmp_path):
    def load(content, *flags, **options):
        (tmp_path / "samples").write_text(content, encoding="utf-8")
        return cli("import", tmp_path / "samples", *flags, **options)

    return load


@pytest.fixture
def importing(database_url):
    """An import of a pipe that has recorded samples of ann, uncommitted, and waits for the rest of its input."""
    with subprocess.Popen(
        [sys.executable, "-m", "earnest", "import", "-"],
        env=os.environ | {"EARNEST_DATABASE_URL": database_url},
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as process:

        def start():
            # The write returns once the third chunk is being read, and so the first is recorded.
            process.stdin.write(HEADER + history(25_000))
            process.stdin.flush()
            return process

        yield start
        process.kill()


@pytest.fixture
def load_shared(cli, db, shared_data):
    """Imports a file of history beside a task that would pay for it, and checks that nothing comes of it."""

    def load_shared(name, kind, flags=""):
        db.execute("select earnest.create_currency('PTS', 0)")
        db.execute(
            "select earnest.create_task('t', 'PTS', 10, repeats => 'daily', arrival_kind => %s, min_total => 1)", [kind]
        )
        result = cli("import", shared_data / name, *flags.split())
        assert (result.returncode, result.stderr) == (0, "")
        assert " 0 queued" in result.stdout
        db.execute("call earnest.work()")
        for table in ("arrival_reactions", "arrival_queue", "ledger_entries"):
            assert one(db, f"select count(*) from earnest_private.{table}") == (0,)
        return result.stdout

    return load_shared


def test_hourly_steps_give_their_known_figures(load_shared, db):
    assert "22,099 stored" in load_shared("hourly-steps.csv", "steps", STEPS)
    totals = "select count(*), count(distinct user_ref), sum(value) from earnest.samples"
    assert one(db, totals) == (22_099, 33, 7_075_356)
    days = """
        with days as (select user_ref, local_date, sum(value) >= 10000 as reached from earnest.samples group by 1, 2),
        goals as (
            select user_ref, local_date - rank() over (partition by user_ref order by local_date)::int as run
            from days where reached
        ),
        runs as (select count(*) as length from goals group by user_ref, run)
        select (select count(*) from days), sum(length), max(length) from runs
    """
    assert one(db, days) == (934, 298, 20)


def test_sleep_days_give_their_known_figures(load_shared, db):
    assert "Read 413 samples: 410 stored, 0 revised, 3 duplicate." in load_shared("sleep-days.csv", "sleep", SLEEP)
    assert one(db, "select count(*), count(distinct user_ref) from earnest.samples") == (410, 24)


def test_commit_activity_gives_its_known_figures(load_shared, db, shared_data):
    assert "New users: 258." in load_shared("commit-activity.csv", "commit")
    assert one(db, "select count(*), count(distinct user_ref), sum(value) from earnest.samples") == (2_162, 258, 2_162)
    rows = (line.split(",") for line in (shared_data / "commit-activity.csv").read_text().splitlines()[1:])
    instants = {ref: datetime.fromisoformat(occurred_at) for _, _, occurred_at, ref in rows}
    assert dict(db.execute("select ref, occurred_at from earnest.samples").fetchall()) == instants


def test_a_second_run_stores_nothing_and_a_changed_row_revises(load, db):
    content = HEADER + history(12_000)
    assert load(content).stdout == (
        "Read 12,000 samples: 12,000 stored, 0 revised, 0 duplicate.\n"
        "Of those stored or revised: 12,000 historical, 0 future, 0 queued for the worker.\n"
        "New users: 1.\n"
    )
    assert "0 stored, 0 revised, 12,000 duplicate" in load(content).stdout
    assert "0 stored, 1 revised, 11,999 duplicate" in load(content.replace(",1,r7\n", ",3,r7\n")).stdout
    assert one(db, "select count(*), sum(value) from earnest.samples") == (12_000, 12_002)


def test_a_fresh_sample_in_a_file_gets_its_reaction(load, db):
    assert "1 queued" in load(f"{HEADER}ann,steps,{datetime.now(UTC).isoformat()},5,\n").stdout
    db.execute("call earnest.work()")
    assert one(db, "select count(*) from earnest_private.arrival_reactions") == (1,)


def test_json_lines_arrive_exactly_from_standard_input(cli, db):
    line = '{"user":7,"kind":"run","occurred_at":"2020-01-13 08:00:00.5+01","value":9007199254740993.25,"source":"a"}'
    assert cli("import", "-", input=line).returncode == 0
    assert one(db, "select user_ref, kind, occurred_at, value, ref, source from earnest.samples") == (
        ("7", "run", datetime(2020, 1, 13, 7, 0, 0, 500_000, UTC), Decimal("9007199254740993.25"), None, "a")
    )


def test_the_timezone_flag_reads_bare_times_and_is_the_zone_of_new_users(load, db):
    content = HEADER + "ann,steps,2020-01-13 08:00,1,a\nann,steps,2020-01-13T20:00Z,1,b\n"
    assert load(content, "--timezone", "Asia/Tokyo").returncode == 0
    assert db.execute("select occurred_at, local_date::text from earnest.samples order by ref").fetchall() == [
        (datetime(2020, 1, 12, 23, tzinfo=UTC), "2020-01-13"),
        (datetime(2020, 1, 13, 20, tzinfo=UTC), "2020-01-14"),
    ]


def test_a_dry_run_counts_and_keeps_nothing(load, db):
    assert load(HEADER + history(3), "--dry-run").stdout.startswith("Dry run: nothing was kept.\nRead 3 samples")
    assert count_samples(db) == 0


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("bob,steps,2020-01-13,many,", "'many' is not a number"),
        ("bob,steps,2020-01-13,-5,", "-5"),
        ("bob,steps,2020-02-30,5,", "2020-02-30"),
        ("b" * 256 + ",steps,2020-01-13,5,", "255"),
        ("first,steps,2020-01-13,6,", "ref"),
    ],
    ids=["no number", "negative", "no such day", "long name", "another value for the same time"],
)
def test_a_bad_row_late_in_the_file_is_named_and_nothing_is_kept(load, db, row, cause):
    result = load(f"Title\n{HEADER}first,steps,2020-01-13,5,\n\n{history(10_500)}\n{row}\n{history(3, 'cy')}")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: nothing was imported: line 10506: ")
    assert cause in result.stderr
    assert count_samples(db) == 0
    assert one(db, "select count(*) from earnest_private.users") == (0,)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--timezone", "Mars/Olympus"], "Mars/Olympus"),
        (["--encoding", "zip"], "not a text encoding"),
        (["--kind", "a", "--kind-column", "b"], "not both"),
        (["--kind", ""], "--kind"),
        (["--source", "caf\udce9"], "--source"),
    ],
)
def test_a_bad_flag_is_named_and_no_line_is_blamed(load, flags, cause):
    result = load(HEADER + history(1), *flags)
    assert result.returncode != 0
    assert cause in result.stderr
    assert "line " not in result.stderr


def test_a_database_without_earnest_is_refused_with_the_remedy(load, empty_database_url):
    result = load(HEADER + history(1), url=empty_database_url)
    assert result.returncode == 1
    assert "earnest migrate" in result.stderr


def test_a_terminal_gets_a_progress_bar_and_the_summary_stays_apart(load):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    result = load(HEADER + history(3), capture_output=False, stdout=subprocess.PIPE, stderr=terminal)
    shown = os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)
    assert b"%|" in shown
    assert result.stdout.startswith("Read 3 samples")


def test_a_user_claims_while_their_samples_are_being_imported(db, importing):
    db.execute("select earnest.create_currency('PTS', 0)")
    db.execute("select earnest.upsert_user('ann')")
    db.execute("select earnest.create_task('check-in', 'PTS', 10, repeats => 'daily')")
    process = importing()

    db.execute("set lock_timeout = '1s'")
    db.execute("select earnest.claim_task('ann', 'check-in', 'key')")
    assert one(db, "select earnest.balance('ann', 'PTS')") == (10,)
    assert count_samples(db) == 0

    assert "25,000 stored" in process.communicate()[0]
    assert count_samples(db) == 25_000


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_an_interrupted_import_leaves_nothing_and_can_be_run_again(db, importing, load, stop):
    process = importing()
    process.send_signal(stop)
    # Ctrl-C ends the other side of the pipe too, and a read that has just begun returns only then.
    process.stdin.close()
    process.wait(30)
    assert process.returncode
    assert "Traceback" not in process.stderr.read()
    assert count_samples(db) == 0
    assert "3 stored" in load(HEADER + history(3)).stdout


def test_a_lost_connection_is_told_with_what_to_do(db, importing):
    process = importing()
    db.execute("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'earnest import'")
    summary, messages = process.communicate()
    assert (process.returncode, summary) == (1, "")
    assert messages.startswith("Error: the import was cut off, and is safe to run again: ")
    assert count_samples(db) == 0


def test_a_deadlocked_import_starts_over_even_from_a_pipe(db, connect, importing):
    process = importing()
    rival = connect(autocommit=False, options="-c deadlock_timeout=1min")
    record(rival, "bob")
    with ThreadPoolExecutor() as pool:
        recorded = pool.submit(lambda: (record(rival, "ann"), rival.commit()))
        wait_until(db, f"select from pg_locks where pid = {rival.info.backend_pid} and not granted")
        summary, messages = process.communicate(history(1, "bob"))
        recorded.result()
    assert "Starting over" in messages
    assert "25,001 stored" in summary
    assert count_samples(db) == 25_003
