"""What tests ask of an installed database from outside its interface, or of all of it."""

OURS = "('earnest'::regnamespace, 'earnest_private'::regnamespace)"
READ = """
    select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class where relnamespace = 'earnest_private'::regnamespace
"""
"""How many rows this transaction has read, with those of earlier ones that are not yet reported."""
SCANS = "select pg_stat_get_xact_numscans(('earnest_private.' || %s)::regclass)"


def problems(conn):
    """Each row of reconcile(), whole, so that a failure shows its detail."""
    return conn.execute("select * from earnest.reconcile()").fetchall()


def problem_names(conn):
    return sorted(name for name, *_ in problems(conn))


def stop_clock(conn, at):
    _replace_clock(conn, f"timestamptz '{at.isoformat()}'")


def skip_ahead(conn, interval):
    """The clock runs on, that far ahead of the real one. A number is of seconds."""
    _replace_clock(conn, f"clock_timestamp() + interval '{interval}'")


def _replace_clock(conn, expression):
    """Until the next install, which restores the real one."""
    conn.execute(f"""
        create or replace function earnest_private.clock() returns timestamptz language sql
        as $$ select {expression} $$
    """)
