"""Installs and upgrades, by a role that is no superuser, from a copy of sql/ that each test may change."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from urllib.parse import urlencode

import psycopg
import pytest
import yoyo
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from api import Process, member_url, value, worker
from earnest.errors import EarnestError
from earnest.installer import install, install_script, require_installed
from earnest.pool import Database
from earnest.sources import DIRECTORY, Sources
from foreground import eventually
from servers import OWNER

ROLES = ("earnest_reader", "earnest_api", "earnest_worker", "earnest_admin")
WAITING = "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"


def function(name, arguments="", result="integer", body="select 1"):
    return f"create or replace function earnest.{name}({arguments})\nreturns {result}\nlanguage sql\nas $$ {body} $$;\n"


def view(name, query):
    return f"create or replace view earnest.{name} as\n{query};\n"


class Checkout:
    def __init__(self, url, directory):
        self.url, self.directory = url, shutil.copytree(DIRECTORY, directory)

    def write(self, name, text):
        (self.directory / name).write_text(text)

    def define(self, **files):
        for name, text in files.items():
            self.write(f"functions/core/{name}.sql", text)

    def sources(self, version="1.0.0"):
        return Sources(self.directory, version)

    def install(self, version="1.0.0", **options):
        return install(self.url, self.sources(version), **options)

    def run_script(self):
        psql(self.url, install_script(self.url, self.sources()))


def psql(url, script):
    subprocess.run(
        ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url], input=script, text=True, stdout=subprocess.DEVNULL, check=True
    )


def dump(url):
    text = subprocess.run(["pg_dump", "--schema-only", url], capture_output=True, text=True, check=True).stdout
    # Newer versions write a random key after a backslash, and grants come in the order in which they were made.
    return sorted(line for line in text.splitlines() if not line.startswith("\\"))


def edited(db):
    return dict(db.execute("select item, detail from earnest.status where section = 'functions' and not ok"))


already_installed = pytest.mark.usefixtures("installation")
"""The test begins with a copy of what `checkout.install()` makes, instead of an empty database."""


@pytest.fixture(scope="module")
def installation(server):
    with server.temporary_database() as name:
        install(server.url(name, OWNER), Sources(version="1.0.0"))
        yield name


@pytest.fixture
def database_url(request, server):
    template = request.getfixturevalue("installation") if "installation" in request.fixturenames else "template0"
    with server.temporary_database(template) as name:
        yield server.url(name, OWNER)


@pytest.fixture
def checkout(database_url, tmp_path):
    return Checkout(database_url, tmp_path / "sql")


@pytest.fixture(params=["install", "run_script"])
def upgrade(request, checkout):
    return getattr(checkout, request.param)


def test_a_role_that_is_no_superuser_installs_and_a_second_run_changes_nothing(checkout, db):
    assert not value(db, "select rolsuper from pg_roles where rolname = current_user")
    assert checkout.install()[-1] == "Earnest 1.0.0 is installed"
    rows = """
        select oid::text, xmin::text from pg_rewrite union all select oid::text, xmin::text from pg_trigger
        union all select version, xmin::text from earnest_private.installation order by 1
    """
    before = dump(checkout.url), db.execute(rows).fetchall()

    assert checkout.install() == ["Earnest 1.0.0 is up to date"]
    assert (dump(checkout.url), db.execute(rows).fetchall()) == before
    assert edited(db) == {}
    assert checkout.install("1.0.1") == ["Earnest 1.0.1 is installed"]


def test_a_role_that_may_not_create_roles_installs_and_grants_to_them_once_they_exist(own_server, capsys):
    own_server.execute(f"alter role {OWNER} nocreaterole; create role earnest_reader")
    name = own_server.create_database()
    install(own_server.url(name, OWNER))
    assert re.findall(r"The role (\w+) is missing", capsys.readouterr().err) == list(ROLES[1:])

    install(own_server.url(name))
    for role in ROLES:
        with psycopg.connect(member_url(own_server.url(name), role)) as conn:
            require_installed(conn)


@already_installed
def test_what_a_superuser_adds_in_an_upgrade_belongs_to_the_owner(checkout, server, db):
    checkout.write("migrations/9000_notes.sql", "create table notes (id integer primary key);")
    checkout.define(answer=function("answer"))
    install(server.url(db.info.dbname), checkout.sources())
    assert set(re.findall(r"OWNER TO (\w+);", "".join(dump(checkout.url)))) == {OWNER}


def test_the_script_changes_nothing_by_itself_and_through_psql_gives_the_same_installation(checkout, server):
    empty = dump(checkout.url)
    script = install_script(checkout.url, checkout.sources())
    assert dump(checkout.url) == empty

    psql(checkout.url, script)
    with server.temporary_database() as name:
        install(server.url(name, OWNER), checkout.sources())
        assert dump(checkout.url) == dump(server.url(name))
    assert checkout.install() == ["Earnest 1.0.0 is up to date"]


def test_nothing_is_created_outside_the_two_schemas(checkout, db):
    outside = """
        select o.identity from pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
        where d.objid >= 16384 and o.identity !~ '\\mearnest(_private)?\\.' and o.schema is distinct from 'pg_toast'
        union all select nspname from pg_namespace where nspname !~ '^earnest(_private)?$'
        union all select setconfig::text from pg_db_role_setting
            where setdatabase in (0, (select oid from pg_database where datname = current_database()))
        order by 1
    """
    before = db.execute(outside).fetchall()
    checkout.install()
    assert db.execute(outside).fetchall() == before
    db.execute("create table public.stray ()")
    assert db.execute(outside).fetchall() != before


@already_installed
@pytest.mark.once
def test_yoyo_itself_finds_nothing_to_apply(checkout):
    checkout.write("migrations/9000_notes.sql", "create table notes (id integer primary key);")
    parts = conninfo_to_dict(checkout.url)
    query = urlencode({"host": parts["host"], "schema": "earnest_private"})
    with yoyo.get_backend(f"postgresql+psycopg://{OWNER}@/{parts['dbname']}?{query}") as backend:
        migrations = yoyo.read_migrations(str(checkout.directory / "migrations"))
        assert [migration.id for migration in backend.to_apply(migrations)] == ["9000_notes"]
        checkout.install()
        assert list(backend.to_apply(migrations)) == []


@already_installed
@pytest.mark.once
def test_a_new_migration_is_applied_once_and_keeps_the_data(checkout, db, upgrade):
    db.execute("select earnest.upsert_user('ann')")
    checkout.write("migrations/9000_nickname.sql", "alter table users add nickname text default '100%';")
    upgrade()
    assert db.execute("select user_ref, nickname from earnest_private.users").fetchall() == [("ann", "100%")]
    assert value(db, "select migration from earnest.installation") == "9000_nickname"
    assert checkout.install() == ["Earnest 1.0.0 is up to date"]


def test_an_install_that_fails_leaves_nothing(checkout, db):
    checkout.define(broken=view("broken", "select no_such_column"))
    with pytest.raises(psycopg.errors.UndefinedColumn):
        checkout.install()
    assert value(db, "select to_regnamespace('earnest_private')") is None


@already_installed
@pytest.mark.once
def test_an_edited_migration_is_refused(checkout):
    checkout.write("migrations/0001_core.sql", (DIRECTORY / "migrations/0001_core.sql").read_text() + "select;")
    with pytest.raises(EarnestError, match=r"0001_core\.sql was edited"):
        checkout.install()


@pytest.mark.once
def test_a_newer_database_is_refused(checkout):
    checkout.write("migrations/9000_later.sql", "select;")
    checkout.install("1.10.0")
    with pytest.raises(EarnestError, match=r"1\.10\.0, newer than this 1\.9\.0"):
        checkout.install("1.9.0.dev1")
    with pytest.raises(EarnestError, match=r"newer .* 9000_later"):
        install(checkout.url, Sources(version="1.10.0"))


def test_a_changed_signature_replaces_the_function_and_keeps_a_dbas_grants(checkout, db, upgrade):
    checkout.define(answer=function("answer"), answers=view("answers", "select earnest.answer() as n"))
    checkout.install()
    db.execute("grant execute on function earnest.answer to pg_monitor with grant option")
    db.execute("grant select on earnest.answers to pg_monitor")

    checkout.define(answer=function("answer", "n integer default 2", body="select n"))
    upgrade()
    assert value(db, "select n from earnest.answers") == 2
    assert value(
        db, "select has_function_privilege('pg_monitor', 'earnest.answer'::regproc, 'execute with grant option')"
    )
    assert value(db, "select has_table_privilege('pg_monitor', 'earnest.answers', 'select')")
    assert edited(db) == {}


def test_a_view_whose_columns_change_is_rebuilt_with_what_stands_on_it(checkout, db, upgrade):
    checkout.define(
        pairs=view("pairs", "select 1 as a, 2 as b"),
        firsts=view("firsts", "select a from earnest.pairs"),
        list_firsts=function("list_firsts", result="setof earnest.firsts", body="select * from earnest.firsts"),
    )
    checkout.install()
    db.execute("grant select (a, b) on earnest.pairs to pg_monitor")

    checkout.define(pairs=view("pairs", "select 0 as c, 'one' as a"))
    upgrade()
    assert value(db, "select a from earnest.list_firsts()") == "one"
    granted = "select has_column_privilege('pg_monitor', 'earnest.pairs', c, 'select') from unnest('{a, c}'::text[]) c"
    assert db.execute(granted).fetchall() == [(True,), (False,)]
    assert edited(db) == {}


@already_installed
def test_every_view_of_earnest_can_be_rebuilt(checkout, db):
    before = dump(checkout.url)
    for name, query in db.execute("select schemaname || '.' || viewname, definition from pg_views").fetchall():
        if name.startswith("earnest"):
            db.execute(f"create or replace view {name} as select *, 1 as extra from ({query.rstrip(';')}) v")
    checkout.install()
    assert dump(checkout.url) == before


@pytest.mark.parametrize(
    ("compatible", "incompatible"),
    [
        (function("thing", body="select 2"), function("thing", result="bigint")),
        (view("thing", "select 2 as n, 3 as more"), view("thing", "select 1 as renamed")),
    ],
    ids=["function", "view"],
)
def test_a_dbas_dependent_view_stops_only_an_install_that_must_drop(checkout, db, compatible, incompatible):
    is_view = "view" in compatible
    checkout.define(thing=view("thing", "select 1 as n") if is_view else function("thing"))
    checkout.install()
    db.execute(f"create view public.report as select * from earnest.thing{'' if is_view else '()'}")
    checkout.define(thing=compatible)
    checkout.install()

    checkout.define(thing=incompatible)
    with pytest.raises(EarnestError, match=r"view public\.report depends on"):
        checkout.install("1.1.0")
    assert value(db, "select * from public.report") == 2
    assert value(db, "select version from earnest.installation") == "1.0.0"


@already_installed
@pytest.mark.once
def test_what_a_version_no_longer_defines_is_dropped_and_a_dbas_own_function_is_left(checkout, db):
    db.execute(function("of_the_dba"))
    before = dump(checkout.url)
    checkout.define(
        a=function("a"),
        b=view("b", "select earnest.a()"),
        c=view("c", "select * from earnest.b") + function("d", result="earnest.c"),
    )
    checkout.install()
    checkout.define(a="", b="", c="")
    assert "Dropped the old view earnest.b" in checkout.install()
    assert dump(checkout.url) == before


BY_HAND = {
    "earnest.balance": "alter function earnest.balance security invoker",
    "earnest.get_user": function("get_user", "user_ref text", "earnest.users", "select null::earnest.users"),
    "earnest.spend": "drop function earnest.spend",
    "earnest.transfer": function("transfer", "n integer") + "grant all on function earnest.transfer(int) to pg_monitor",
    "earnest.balances": "drop function earnest.balances; " + function("balances", "user_ref text"),
    "earnest.api_keys": "alter view earnest.api_keys rename name to label",
    "earnest.steps": "alter view earnest.steps set (security_invoker)",
    "append_only on earnest_private.ledger_entries": "alter table earnest_private.ledger_entries disable trigger user",
    "state_moves_on on earnest_private.ledger_transactions": """
        create or replace trigger state_moves_on before update on earnest_private.ledger_transactions
        for each row when (false) execute function earnest_private.require_state_moves_on()
    """,
}


@already_installed
def test_what_was_changed_by_hand_shows_in_the_status_and_is_restored(checkout, db, upgrade):
    before = dump(checkout.url)
    for change in BY_HAND.values():
        db.execute(change)
    assert edited(db).keys() == BY_HAND.keys()
    assert edited(db)["earnest.spend"].startswith("dropped by hand")

    upgrade()
    assert edited(db) == {}
    assert dump(checkout.url) == before


@already_installed
@pytest.mark.once
def test_the_check_for_changes_by_hand_is_itself_restored(checkout, db):
    before = dump(checkout.url)
    db.execute("drop function earnest_private.edited_objects cascade")
    checkout.install()
    assert dump(checkout.url) == before


def test_no_setting_of_the_connection_makes_anything_look_edited(checkout, db, connect):
    options = "-c timezone=Asia/Tokyo -c datestyle=German -c intervalstyle=iso_8601 -c quote_all_identifiers=on"
    install(make_conninfo(checkout.url, options=options), checkout.sources())
    assert edited(connect(options=options)) == edited(db) == {}
    assert checkout.install() == ["Earnest 1.0.0 is up to date"]


@already_installed
@pytest.mark.once
def test_an_install_that_waits_for_a_lock_lets_traffic_pass_and_ends_when_it_can(checkout, db, connect):
    checkout.write("migrations/9000_nickname.sql", "alter table users add nickname text;")
    with ThreadPoolExecutor() as threads, connect(autocommit=False) as report:
        report.execute("select from earnest.users")
        with pytest.raises(EarnestError, match="Nothing was installed"):
            checkout.install(patience=0)

        installing = threads.submit(checkout.install)
        eventually(lambda: value(db, WAITING))
        db.execute("set statement_timeout = '1s'; select earnest.upsert_user('ann')")
        assert not installing.done()
    assert "Applied the migration 9000_nickname" in installing.result()


@already_installed
@pytest.mark.parametrize("entrance", ["api_keys", "step_routines", "users"])
@pytest.mark.once
def test_steady_traffic_that_locks_in_another_order_does_not_starve_an_install(checkout, connect, entrance):
    checkout.write("migrations/9000_notes.sql", "alter table pools add note text; alter table tasks add note text;")
    call = f"set search_path = earnest_private; table {entrance}; table tasks; select pg_sleep(0.05); table pools"
    done = Event()

    def traffic(conn):
        while not done.is_set():
            conn.execute(call)

    with ThreadPoolExecutor() as threads:
        clients = [threads.submit(traffic, connect()) for _ in range(3)]
        try:
            assert "Applied the migration 9000_notes" in checkout.install(patience=10)
        finally:
            done.set()
    assert [client.exception() for client in clients] == [None] * 3


@already_installed
def test_a_call_that_is_under_way_when_its_function_is_dropped_is_made_again(checkout, db):
    def definer(name, arguments, body):
        return function(name, arguments, body=body).replace("sql", "plpgsql security definer set lock_timeout = 0")

    pause = definer(
        "pause", "", "begin perform pg_advisory_xact_lock_shared(1); return count(*) from earnest.users; end"
    )
    checkout.define(pause=pause, answer=definer("answer", "", "begin return 1; end"))
    checkout.install()
    db.execute("select pg_advisory_lock(1)")
    with closing(Database(checkout.url, "api", 2)) as database, ThreadPoolExecutor() as threads:
        call = threads.submit(database.rows, b"select earnest.pause() + earnest.answer()")
        try:
            eventually(lambda: value(db, WAITING))
            checkout.define(answer=definer("answer", "n integer default 2", "begin return n; end"))
            checkout.install()
        finally:
            db.execute("select pg_advisory_unlock(1)")
        assert call.result() == [(2,)]


@pytest.mark.waits
def test_a_worker_s_slow_step_gives_way_to_an_install_and_is_done_again(checkout, server, db):
    slow = (DIRECTORY / "functions/work/reconciliations.sql").read_text()
    slow = slow.replace("begin\n    if is_", "begin\n    perform count(*), pg_sleep(600) from users;\n    if is_")
    checkout.write("functions/work/reconciliations.sql", slow)
    install(checkout.url)
    sleeper = "select query_start from pg_stat_activity where datname = %s and query ~ 'run_step' and wait_event = %s"

    def sleeping():
        with psycopg.connect(server.url(db.info.dbname)) as conn:
            return conn.execute(sleeper, [db.info.dbname, "PgSleep"]).fetchall()

    with worker(server.url(db.info.dbname)) as process:
        eventually(lambda: value(db, "select count(started_at) from earnest.jobs"))
        checkout.install()
        first = eventually(sleeping)
        checkout.install()
        assert sleeping() == first

        checkout.write("migrations/9000_nickname.sql", "alter table users add nickname text;")
        assert "Applied the migration 9000_nickname" in checkout.install(patience=20)
        assert eventually(sleeping) != first
        assert process.log == ""


@pytest.mark.once
def test_an_upgrade_of_one_function_waits_for_no_open_transaction(checkout, connect):
    checkout.define(answer=function("answer"))
    checkout.install()
    app = connect(autocommit=False)
    app.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('ann') from earnest.status limit 1")
    app.execute("select earnest.grant_reward('ann', 'PTS', 1, 'k')")
    checkout.define(answer=function("answer", body="select 2"))
    assert checkout.install(patience=0)[0].startswith("Installed 1 of")


@pytest.mark.once
def test_of_installers_that_race_one_installs_and_the_others_find_it_done(checkout):
    with ThreadPoolExecutor() as threads:
        reports = [threads.submit(checkout.install) for _ in range(3)]
    assert sorted(report.result()[-1].split(" is ")[1] for report in reports) == ["installed", *["up to date"] * 2]


def test_an_installer_killed_in_a_long_statement_leaves_no_lock(database_url, server, db):
    stall = """
        create function stall() returns event_trigger language plpgsql as 'begin perform pg_sleep(120); end';
        create event trigger stall on ddl_command_end when tag in ('CREATE TRIGGER') execute function public.stall();
    """
    server.execute(stall, db.info.dbname)
    stalled = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"
    with Process(database_url, "migrate") as process:
        eventually(lambda: value(db, stalled))
        process.kill()
    eventually(lambda: not value(db, stalled), 5)

    server.execute("drop event trigger stall", db.info.dbname)
    assert install(database_url, patience=0)[0] == "Applied the migration 0001_core"
