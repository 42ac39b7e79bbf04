"""A programme of any size: a short history that the real functions made, with every user's rows copied many times."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import click

from bench.stage import Stage, execute
from earnest import installer
from earnest.database import Connection, connect
from earnest.errors import EarnestError

HEAVY_USERS = ("heavy-1", "heavy-2", "heavy-3")
"""They sign up first, so their ids and those of their accounts are the lowest."""

_RECONCILED_UP_TO = 200_000
_CLOCK = """
    create or replace function earnest_private.clock() returns timestamptz language sql
    as $$ select least(current_setting('bench.now')::timestamptz, clock_timestamp()) $$"""

# The longest first, since two connections share them out.
_COPIED = """
    ledger_entries ledger_transactions task_attempts task_completions analytics_user_days samples mystery_box_claims
    users profiles wallet_accounts pending_postings arrival_reactions referrals referral_codes referral_activations
    referral_rewards referral_status_history referral_earnings withdrawal_quotes withdrawal_requests
    payout_transactions wallet_corrections audit_log ledger_memos outbox_messages message_attempts telegram_chats
    referral_counts streak_freezes streak_milestones unpaid_rewards
"""
_OWNER = re.compile(r"(\w+_)?(user|account|referrer|referee)_id")
_SERIAL = re.compile(r"id|(\w+_)?(transaction|original|attempt|referral|withdrawal|message)_id")
# The rows that a heavy user does not get more of, by the column that names the user.
_ONCE = {"users": "id", "referral_counts": "referrer_id"} | dict.fromkeys(
    [
        "wallet_accounts",
        "profiles",
        "referral_codes",
        "referral_earnings",
        "analytics_user_days",
        "arrival_reactions",
        "telegram_chats",
    ],
    "user_id",
)
# A heavy user's running figures, in the copy k of {n}. The copies of a sample go back in time by up to three years.
_DAYS_BACK = "sign(k)::integer * (35 + k % 1000)"
_RUNNING = {
    "ledger_entries.balance_after": "(o.balance_after - o.amount) * {n} + o.amount * (k + 1)",
    "task_completions.turn": "(o.turn - 1) * {n} + k + 1",
    "task_completions.tally": "(o.tally - 1) * {n} + k + 1",
    "mystery_box_claims.opportunity": "(o.opportunity - 1) * {n} + k + 1",
    "referral_earnings.earned": "o.earned * {n}",
    "referral_counts.invited": "o.invited * {n}",
    "referral_counts.active": "o.active * {n}",
    "samples.ref": "case k when 0 then o.ref else o.ref || '-' || k end",
    **{f"samples.{day}": f"o.{day} - {_DAYS_BACK}" for day in ("local_date", "arrived_on")},
    **{f"samples.{at}": f"o.{at} - {_DAYS_BACK} * interval '24 hours'" for at in ("occurred_at", "arrived_at")},
}
_TOTALS = {
    "analytics_rollup_runs": "postings balance_change held_change",
    "analytics_movements": "postings amount",
    "analytics_days": "referred qualified activated held rejected",
    "analytics_task_days": "started submitted completed failed expired",
    "wallet_balance_snapshots": "balance",
}
_MARKS = {
    "wallet_balance_snapshots": "last_entry_id",
    "ledger_watermark": "safe_entry_id",
    "analytics_progress": "last_entry_id",
}


@contextmanager
def programme(stage: Stage, entries: int) -> Iterator[str]:
    """An installation with about that many entries, at least 10,000, and a tenth as many users, as of yesterday.

    Most users have a few rows: user-1 to user-997 at every size, and their copies user-1-1 and on. The entries, claims
    of "ad", box openings, samples, referees and withdrawals of heavy-1, heavy-2 and heavy-3 grow with the installation.
    history.sql names the rest, but for the weekly leaderboard "earners".
    """
    began = time.monotonic()
    with stage.database() as url:
        _live_through(url)
        _multiply(url, max(1, round(entries / count_entries(url))))
        execute(url, "select earnest.create_leaderboard('earners', currency => 'PTS', period => 'weekly')")
        execute(url, "vacuum analyze")
        execute(url, "checkpoint")
        if entries <= _RECONCILED_UP_TO and (problem := execute(url, "select p::text from earnest.reconcile() p")):
            raise EarnestError(f"The copied history does not reconcile: {problem}")
        click.echo(f"  {count_entries(url):,} entries, in {time.monotonic() - began:.0f} s", err=True)
        yield url


def _live_through(url: str) -> None:
    installer.install(url)
    with connect(url, "bench") as conn:
        conn.execute("set timezone = 'UTC'; set synchronous_commit = off")
        conn.execute(_CLOCK)
        # A block that commits must be a statement of its own.
        for statement in re.split(rb"^(?=do )", Path(__file__).with_suffix(".sql").read_bytes(), flags=re.MULTILINE):
            conn.execute(statement)
    installer.install(url)
    execute(url, "call earnest.work()")


def count_entries(url: str) -> int:
    return int(str(execute(url, "select count(*) from earnest_private.ledger_entries")))


def _multiply(url: str, copies: int) -> None:
    """The id n becomes n * copies and the numbers after it, so the rows stay in the order of their time."""

    def copy(table: str) -> None:
        with _unguarded(url) as conn:
            _copy_rows(conn, table, copies)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(copy, _COPIED.split()))
    with _unguarded(url) as conn:
        for table, columns in _TOTALS.items():
            conn.execute(f"update {table} set {', '.join(f'{c} = {c} * {copies}' for c in columns.split())}".encode())
        for table, column in _MARKS.items():
            conn.execute(f"update {table} set {column} = ({column} + 1) * {copies} - 1".encode())
        conn.execute(f"update analytics_progress set recent_attempt_id = recent_attempt_id * {copies}".encode())
        conn.execute("""
            update analytics_days d set active_users = u.count
            from (select date, count(*) from analytics_user_days group by 1) u where u.date = d.date;
            update analytics_days d set new_users = u.count
            from (select (joined_at at time zone 'UTC')::date, count(*) from users group by 1) u (date)
            where u.date = d.date""")


def _unguarded(url: str) -> Connection:
    conn = connect(url, "bench")
    conn.execute("""
        set search_path = earnest_private; set session_replication_role = replica; set synchronous_commit = off;
        set maintenance_work_mem = '512MB'""")
    return conn


def _copy_rows(conn: Connection, table: str, copies: int) -> None:
    columns = conn.execute(
        """
        select attname, atttypid::regtype::text, pg_get_serial_sequence(attrelid::regclass::text, attname)
        from pg_attribute where attrelid = %s::regclass and attnum > 0 and not attisdropped order by attnum""",
        [table],
    ).fetchall()
    indexes = conn.execute(
        """
        select indexrelid::regclass::text, pg_get_indexdef(indexrelid) from pg_index
        where indrelid = %s::regclass and not exists (select from pg_constraint where conindid = indexrelid)""",
        [table],
    ).fetchall()
    values = ", ".join(_copied(table, name, type, copies) for name, type, _ in columns)
    serial = next((name for name, _, sequence in columns if sequence), None)
    # A system account has no user, so it too stays one.
    once = f"where k = 0 or o.{_ONCE[table]} > {len(HEAVY_USERS)}" if table in _ONCE else ""
    statements = [
        f"create temporary table originals as select * from {table} order by {serial or 'ctid'}",
        f"delete from {table}",
        f"vacuum {table}",
        *(f"drop index {name}" for name, _ in indexes),
        f"""insert into {table} overriding system value
        select {values} from (select *, generate_series(0, {copies - 1}) as k from originals) o {once}""",
        *(definition for _, definition in indexes),
        *(f"select setval('{s}', (select max({name}) from {table}))" for name, _, s in columns if s),
        f"vacuum analyze {table}",
    ]
    for statement in statements:
        conn.execute(statement.encode())


def _copied(table: str, column: str, type: str, copies: int) -> str:
    """Its value in the copy k. The copy 0 keeps its names."""
    if running := _RUNNING.get(f"{table}.{column}"):
        owner = "account_id" if table == "ledger_entries" else _ONCE.get(table, "user_id")
        return (
            f"case when o.{owner} between 1 and {len(HEAVY_USERS)} then {running.format(n=copies)} else o.{column} end"
        )
    if type == "uuid":
        # In the copy 0 too: some are hashes of a user's id, which another user now has.
        return f"md5(uuid_send(o.{column}) || int4send(k))::uuid"
    if column in ("user_ref", "display_name", "code"):
        return f"case k when 0 then o.{column} else o.{column} || '-' || k end"
    if column == "telegram_id":
        return "o.telegram_id + k * 10000::bigint"
    if _OWNER.fullmatch(column):
        copy = f"(o.{column} > {len(HEAVY_USERS)})::integer * k"
        return f"case when o.{column} > 0 then o.{column} * {copies} + {copy} else o.{column} end"
    if _SERIAL.fullmatch(column):
        return f"case when o.{column} > 0 then o.{column} * {copies} + k else o.{column} end"
    return f"o.{column}"
