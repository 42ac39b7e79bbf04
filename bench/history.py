"""A programme of any size: a short history that the real functions made, with every user's rows copied many times."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.stage import execute
from earnest import installer
from earnest.database import Connection, connect

_CLOCK = """
    create or replace function earnest_private.clock() returns timestamptz language sql
    as $$ select least(current_setting('bench.now')::timestamptz, clock_timestamp()) $$"""

# The longest first, since two connections share them out.
_COPIED = """
    ledger_entries ledger_transactions task_attempts task_completions analytics_user_days samples mystery_box_claims
    users profiles wallet_accounts pending_postings arrival_reactions referrals referral_codes referral_activations
    referral_rewards referral_status_history referral_earnings withdrawal_quotes withdrawal_requests
    payout_transactions wallet_corrections audit_log
"""
_SERIAL = re.compile(r"id|(\w+_)?(user|account|transaction|original|attempt|referral|referrer|referee|withdrawal)_id")
_TOTALS = {
    "analytics_rollup_runs": "postings balance_change held_change",
    "analytics_movements": "postings amount",
    "analytics_days": "active_users new_users referred qualified activated held rejected",
    "analytics_task_days": "started submitted completed failed expired",
    "wallet_balance_snapshots": "balance",
}
_MARKS = {
    "wallet_balance_snapshots": "last_entry_id",
    "ledger_watermark": "safe_entry_id",
    "analytics_progress": "last_entry_id",
}


def live_through(url: str) -> int:
    """Returns the number of entries."""
    installer.install(url)
    with connect(url, "bench") as conn:
        conn.execute("set timezone = 'UTC'; set synchronous_commit = off")
        conn.execute(_CLOCK)
        conn.execute(Path(__file__).with_suffix(".sql").read_bytes())
    installer.install(url)
    execute(url, "call earnest.work()")
    return count_entries(url)


def count_entries(url: str) -> int:
    return int(str(execute(url, "select count(*) from earnest_private.ledger_entries")))


def multiply(url: str, copies: int) -> None:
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
    values = ", ".join(_copied(name, type, copies) for name, type, _ in columns)
    serial = next((name for name, _, sequence in columns if sequence), None)
    # System accounts have negative ids, and all users share them.
    once = "where k = 0 or o.id > 0" if table == "wallet_accounts" else ""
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


def _copied(column: str, type: str, copies: int) -> str:
    """Its value in the copy k. The copy 0 keeps its names."""
    if type == "uuid":
        return f"case k when 0 then o.{column} else md5(uuid_send(o.{column}) || int4send(k))::uuid end"
    if column in ("user_ref", "display_name", "code"):
        return f"case k when 0 then o.{column} else o.{column} || '-' || k end"
    if _SERIAL.fullmatch(column):
        return f"case when o.{column} > 0 then o.{column} * {copies} + k else o.{column} end"
    return f"o.{column}"
