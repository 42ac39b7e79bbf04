"""Brings a database to this version of Earnest, in one transaction: a killed install leaves nothing, not even a lock.

yoyo reads and orders the migrations, and they are recorded in its table. Its runner is not used, because it commits a
migration apart from its record, and guards them with a row that outlives a killed process.
"""

import re
import sys
import time
from dataclasses import dataclass, field
from pathlib import PurePath

import psycopg
from psycopg import sql
from psycopg.errors import DeadlockDetected, DependentObjectsStillExist, LockNotAvailable

from earnest.database import Connection, connect
from earnest.errors import EarnestError
from earnest.sources import VIEW, Definition, File, Sources

_LOCK = f"select pg_advisory_xact_lock({int.from_bytes(b'earnest')});"
_WAITING = int.from_bytes(b"earnest?")
# While the install waits for a lock, the app's statements queue behind it. So it gives up quickly, and tries again.
_SETTINGS = """\
set local lock_timeout = '250ms';
set local search_path = earnest_private, pg_temp;
set local quote_all_identifiers = off;
set local check_function_bodies = off;
set local client_min_messages = warning;"""


@dataclass
class _Installed:
    version: str | None = None
    checksum: str | None = None
    migrations: dict[str, str] = field(default_factory=dict)
    objects: dict[Definition, str] = field(default_factory=dict)
    """The checksum of the file that each came from."""
    edited: set[str] = field(default_factory=set)


@dataclass
class _Plan:
    statements: list[str] = field(default_factory=list)
    report: list[str] = field(default_factory=list)

    def run(self, file: File) -> None:
        self.statements.append(f"-- sql/{file.name}\n{file.text.strip()}")

    def add(self, statement: str, *values: object) -> None:
        self.statements.append(sql.SQL(statement).format(*values).as_string())


def install(url: str, sources: Sources | None = None, patience: float = 60) -> list[str]:
    """Says what it did, a line each."""
    deadline, contended = time.monotonic() + patience, False
    with connect(url, "migrate") as conn:
        conn.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        conn.add_notice_handler(lambda notice: print(notice.message_primary, file=sys.stderr))
        while True:
            try:
                with conn.transaction():
                    conn.execute(_LOCK)
                    conn.execute(_SETTINGS)
                    plan = _plan(_read_installed(conn), sources or Sources(), contended)
                    for statement in plan.statements:
                        conn.execute(statement.encode())
                return plan.report
            except (LockNotAvailable, DeadlockDetected):
                if time.monotonic() > deadline:
                    raise EarnestError(
                        f"Nothing was installed: for {patience:g} seconds, another transaction held a lock that the"
                        " install needs. Look for a long one in pg_stat_activity."
                    ) from None
                contended = True
                # The pause holds a lock, by which workers know to give way. See is_install_waiting.
                conn.execute("select pg_try_advisory_xact_lock(%s), pg_sleep(0.5)", [_WAITING])
            except DependentObjectsStillExist as error:
                raise EarnestError(
                    f"Nothing was installed: {error.diag.message_primary}.\n{error.diag.message_detail}\n"
                    "Drop what depends on it, migrate, and create that again."
                ) from None


def install_script(url: str, sources: Sources | None = None) -> str:
    """What `install` would run now, as a script for psql."""
    with connect(url, "migrate") as conn:
        plan = _plan(_read_installed(conn), sources or Sources())
    report = "\n".join(f"-- {line}" for line in plan.report)
    return "\n\n".join([report, "begin;", _LOCK, _SETTINGS, *plan.statements, "commit;\n"])


def require_installed(conn: Connection) -> None:
    """Refuses a database whose functions are not the ones that this code was written for."""
    if not _exists(conn, "earnest.installation"):
        raise EarnestError('Earnest is not installed in this database. Run "earnest migrate".')
    sources = Sources()
    [(version, checksum)] = conn.execute("select version, checksum from earnest.installation").fetchall()
    _refuse_newer(version, sources)
    if checksum != sources.checksum:
        raise EarnestError(
            f"The database has Earnest {version} (functions {checksum[:12]}), and this is {sources.version}"
            f' (functions {sources.checksum[:12]}). Run "earnest migrate".'
        )


def require_right(conn: Connection, function: str, role: str) -> None:
    """Or a service would start, look healthy, and fail at each call."""
    for (login,) in conn.execute(
        "select current_user where not has_function_privilege(%s::regproc, 'execute')", [f"earnest.{function}"]
    ):
        raise EarnestError(f"The role {login} may not call earnest.{function}. Use a login that is a member of {role}.")


def is_install_waiting(conn: Connection) -> bool:
    """Whether an install could not get a lock, and is pausing before its next try."""
    return conn.execute("select where not pg_try_advisory_xact_lock_shared(%s)", [_WAITING]).rowcount == 1


def _exists(conn: Connection, relation: str) -> bool:
    return conn.execute("select where to_regclass(%s) is not null", [relation]).rowcount == 1


def _refuse_newer(version: str | None, sources: Sources) -> None:
    def release(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)[:3]]

    if version and release(version) > release(sources.version):
        raise EarnestError(f"The database has Earnest {version}, newer than this {sources.version}. Upgrade Earnest.")


def _read_installed(conn: Connection) -> _Installed:
    if not _exists(conn, "earnest_private.installation"):
        return _Installed()
    [(version, checksum)] = conn.execute("select version, checksum from earnest_private.installation").fetchall()
    migrations: dict[str, str] = dict(
        conn.execute("select migration_id, checksum from earnest_private._yoyo_migration")
    )
    rows = conn.execute("select name, kind, signature, source_checksum from earnest_private.installed_objects")
    objects = {Definition(name, kind, signature): source for name, kind, signature, source in rows}
    try:
        with conn.transaction():
            edited = {name for (name,) in conn.execute("select name from earnest_private.edited_objects()")}
    except psycopg.ProgrammingError:
        # What was dropped or broken by hand is the check itself.
        edited = {definition.name for definition in objects}
    return _Installed(version, checksum, migrations, objects, edited)


def _plan(installed: _Installed, sources: Sources, contended: bool = False) -> _Plan:
    _refuse_newer(installed.version, sources)
    plan = _Plan()
    for name in ("bookkeeping", "dropping", "keep_grants"):
        plan.run(sources.read(f"install/{name}.sql"))
    if contended:
        plan.run(sources.read("install/stop_traffic.sql"))
    _plan_drops(plan, installed, sources)
    migrated = _plan_migrations(plan, installed, sources)
    # A migration may have dropped a view that stood in its way.
    _plan_functions(plan, installed, sources, everything=migrated)
    for name in ("planner", "restore_grants", "fingerprints", "roles"):
        plan.run(sources.read(f"install/{name}.sql"))
    changed = (installed.version, installed.checksum) != (sources.version, sources.checksum)
    if changed:
        plan.add("delete from installation where only_row;")
        plan.add("insert into installation values (true, {}, {}, clock());", sources.version, sources.checksum)
    plan.report.append(f"Earnest {sources.version} is {'installed' if changed or plan.report else 'up to date'}")
    return plan


def _plan_migrations(plan: _Plan, installed: _Installed, sources: Sources) -> bool:
    files = {PurePath(file.name).stem: file for file in sources.under("migrations")}
    if unknown := installed.migrations.keys() - files.keys():
        raise EarnestError(f"The database is newer than this Earnest: it has the migration {min(unknown)}.")
    for name, checksum in sorted(installed.migrations.items()):
        if files[name].checksum != checksum:
            raise EarnestError(
                f"sql/{files[name].name} was edited after it was applied. Restore it, and add a new migration."
            )
    if files.keys() == installed.migrations.keys():
        return False

    # Slow to import, and needed only for the order of what is left to apply.
    import yoyo  # type: ignore[import-untyped]

    for migration in yoyo.read_migrations(str(sources.directory / "migrations")):
        if migration.id not in installed.migrations:
            plan.run(files[migration.id])
            plan.add(
                "insert into _yoyo_migration values ({}, {}, now() at time zone 'UTC', {});",
                *(migration.hash, migration.id, files[migration.id].checksum),
            )
            plan.report.append(f"Applied the migration {migration.id}")
    return True


def _plan_drops(plan: _Plan, installed: _Installed, sources: Sources) -> None:
    """What is no longer defined, or not with that signature, and what was given another signature by hand."""
    for name in sorted(installed.edited):
        plan.add("select drop_object(o.id) from catalog_objects o where o.name = {} and o.reshaped;", name)
    wanted = {definition for file in sources.functions for definition in file.definitions}
    gone = sorted(installed.objects.keys() - wanted, key=lambda definition: definition.name)
    for old in gone:
        plan.add("select drop_object(o.id) from catalog_objects o where o.name = {};", old.name)
        plan.add("delete from installed_objects where name = {};", old.name)
        plan.report.append(f"Dropped the old {old.kind} {old.name}")


def _plan_functions(plan: _Plan, installed: _Installed, sources: Sources, everything: bool) -> None:
    """Only what differs or may be dropped with it, since replacing a view or a trigger makes traffic wait."""
    stale: list[File] = []
    for file, needs in sources.functions.items():
        differs = any(installed.objects.get(d) != file.checksum or d.name in installed.edited for d in file.definitions)
        if everything or differs or any(need in stale for need in needs):
            stale.append(file)
    for file in stale:
        text = VIEW.sub(r"select replace_view('\1', $view$\n\g<0>\n$view$);", file.text)
        plan.run(File(file.name, text) if installed.version else file)
        plan.add(
            "insert into installed_objects values\n    {}\n"
            "on conflict (name) do update set source_checksum = excluded.source_checksum;",
            sql.SQL(",\n    ").join(
                sql.SQL("({}, {}, {}, {}, '')").format(d.name, d.kind, d.signature, file.checksum)
                for d in file.definitions
            ),
        )
    plan.report += [f"Restored {name}, which had been changed by hand" for name in sorted(installed.edited)]
    if stale:
        plan.report.append(f"Installed {len(stale)} of {len(sources.functions)} files of functions and views")
