"""A connection keeps its plans. Those made on tiny tables must still be good when the tables have grown."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bench.stage import Stage
from bench.survey.installation import Installation, next_number, opened
from bench.survey.work import Work
from earnest import installer
from earnest.database import connect

_CALLS_TO_FIX_A_PLAN = 6
_TABLES = """
    select array_agg(oid::regclass::text) from pg_class
    where relkind = 'r' and relnamespace in ('earnest_private'::regnamespace, 'survey'::regnamespace)"""


@contextmanager
def new_installation(stage: Stage, salted_as: str | None = None) -> Iterator[Installation]:
    with stage.database() as url:
        installer.install(url)
        if salted_as:
            _copy(["earnest_private.salt"], salted_as, url)
        with opened(url) as site:
            site.furnish()
            yield site


@contextmanager
def outgrown(stage: Stage, works: Sequence[Work], model: str, analyzed: bool) -> Iterator[Installation]:
    """Its connection has done all the work on tiny tables, which now hold the rows of the database `model`."""
    # Plans hold the salt as a constant, so it must not change with the rows.
    with new_installation(stage, salted_as=model) as site:
        with connect(site.url, "bench") as conn:
            [(tables,)] = conn.execute(_TABLES)
            # New statistics, like any change to a table's definition, would make every connection plan again.
            for table in tables:
                conn.execute(f"alter table {table} set (autovacuum_enabled = off)".encode())
            if analyzed:
                conn.execute("vacuum analyze")
        # So that the tables stay tiny.
        site.batch, batch = 2, site.batch
        for _ in range(_CALLS_TO_FIX_A_PLAN):
            for work in works:
                work.once(site, next_number())
        site.batch = batch
        _copy(tables, model, site.url)
        with connect(model, "bench") as source:
            for sequence in source.execute("select schemaname || '.' || sequencename, last_value from pg_sequences"):
                site.arranger.execute("select setval(%s, %s)", sequence)
        site.sizes.clear()
        yield site


def _copy(tables: list[str], source_url: str, url: str) -> None:
    with connect(source_url, "bench") as source, connect(url, "bench") as conn:
        conn.execute("set session_replication_role = replica; set synchronous_commit = off")
        for table in tables:
            conn.execute(f"delete from {table}".encode())
            with (
                source.cursor().copy(f"copy {table} to stdout".encode()) as reader,
                conn.cursor().copy(f"copy {table} from stdin".encode()) as writer,
            ):
                for block in reader:
                    writer.write(block)
