"""What each part of Earnest may know. Every check reads the source, and also finds violations planted in a copy."""

import ast
import re
from functools import cache
from pathlib import PurePath

import psycopg
import pytest

from earnest.installer import install
from earnest.sources import File
from foreground import CHECKOUT
from servers import OWNER

pytestmark = pytest.mark.once

SOURCE = {
    path.relative_to(CHECKOUT).as_posix(): path.read_text()
    for pattern in ("sql/**/*.sql", "earnest/**/*.py", "api/**/*.py", "api/**/*.html", "worker/**/*.py")
    for path in CHECKOUT.glob(pattern)
}
"""A check takes this, and yields each violation as a file's path and what is wrong in it."""
BOUNDARIES = {}

LEDGER_TABLES = {
    *("currencies", "wallet_accounts", "wallet_balance_snapshots", "pending_postings"),
    *("ledger_transactions", "ledger_entries", "ledger_memos", "ledger_watermark"),
}


def boundary(*planted):
    """Each planted violation is a path, and text to add to that file."""

    def register(check):
        BOUNDARIES[check.__name__] = check, planted
        return check

    return register


def under(source, *prefixes):
    return {path: text for path, text in source.items() if path.startswith(prefixes)}


@cache
def nodes(text):
    return list(ast.walk(ast.parse(text)))


def python_nodes(source):
    return ((path, node) for path, text in source.items() if path.endswith(".py") for node in nodes(text))


def python_strings(source):
    for path, node in python_nodes(source):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield path, node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value


def imports(source):
    for path, node in python_nodes(source):
        if isinstance(node, ast.Import):
            yield from ((path, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


@cache
def code(text):
    """SQL without its comments and its prose. A string of one word stays, since it may name a table."""
    prose = r"--[^\n]*|'(?:[^']|'')*'"
    return re.sub(prose, lambda found: found[0] if re.fullmatch(r"'[\w.]+'", found[0]) else " ", text).lower()


def sql_matches(source, pattern):
    return ((path, found[0]) for path, text in source.items() for found in re.finditer(pattern, code(text)))


@cache
def definitions(text):
    return File("", text).definitions


def tables(source):
    creating = r"create (?:unlogged )?table (?:if not exists )?[\w.]+"
    return {re.split(r"[ .]", found)[-1] for _, found in sql_matches(under(source, "sql/"), creating)}


def foreign_names(source, domain, knows, own_tables):
    """What the domain's files name that belongs neither to it, nor to the domains that it knows."""
    functions = under(source, "sql/functions/")
    homes = {
        (definition.name.partition(".")[2], definition.kind): path.split("/")[2]
        for path, text in functions.items()
        for definition in definitions(text)
    }
    foreign = {key for key, home in homes.items() if home not in (domain, *knows)}
    relations = {name for name, kind in foreign if kind == "view"} | tables(source) - own_tables
    for path, text in under(functions, f"sql/functions/{domain}/").items():
        # After an alias and its dot, a name is a column's.
        for name, call in re.findall(r"(?<![\w.])(?:earnest\w*\.)?(\w+)(\()?", code(text)):
            if name in relations or (call and (name, "routine") in foreign):
                yield path, name


@boundary(
    ("api/earnest_api/app.py", "from earnest_worker.loop import run"),
    ("worker/earnest_worker/loop.py", "def later():\n    import earnest_api.routes"),
    ("earnest/settings.py", "import earnest_api"),
    ("worker/earnest_worker/loop.py", "from earnest import cli"),
)
def the_api_and_the_worker_never_import_each_other_and_only_the_cli_knows_both(source):
    homes = {"earnest_api": "api/", "earnest_worker": "worker/", "earnest.cli": "earnest/__main__.py"}
    for path, module in imports(source):
        for package, home in homes.items():
            if f"{module}.".startswith(f"{package}.") and not path.startswith((home, "earnest/cli/")):
                yield path, module


@boundary(
    ("api/earnest_api/app.py", 'QUERY = b"select earnest_private.clock()"'),
    ("worker/earnest_worker/loop.py", 'QUERY = f"delete from outbox_messages where id = {1}"'),
    ("earnest/installer.py", 'QUERY = "select count(*) from ledger_entries"'),
    ("earnest/installer.py", 'QUERY = "select earnest_private.lock_user(1)"'),
)
def python_names_no_table_and_nothing_private(source):
    # The installer keeps its books before there is any function to do that, and must read them when one is broken.
    books = {*tables(under(source, "sql/install/")), "edited_objects", "earnest_private"}
    # A table's name counts where a statement would have it: many are also plain words, such as "users".
    listed = "|".join(tables(source))
    in_a_statement = re.compile(rf"\b(?:select\b.*\b(?:from|join)|delete from|insert into|update)\s+({listed})\b", re.S)
    for path, text in python_strings(source):
        for name in re.findall(r"(?:earnest_private\.|(?=earnest_private\b))(\w+)", text) + in_a_statement.findall(
            text
        ):
            if not (path == "earnest/installer.py" and name in books):
                yield path, name


@boundary(
    ("sql/functions/ledger/post.sql", "select from withdrawal_requests w;"),
    ("sql/functions/ledger/post.sql", "perform earnest.claim_task(1);"),
    ("sql/functions/ledger/post.sql", "select from earnest.boxes;"),
    ("sql/functions/ledger/post.sql", "select to_regclass('referrals');"),
)
def the_ledger_knows_nothing_of_the_domains_that_post_to_it(source):
    # None of these posts: the ledger locks users, announces its postings, and notes a rebuild in the audit log.
    knows = ("core", "users", "events", "audit")
    return foreign_names(source, "ledger", knows, {*LEDGER_TABLES, "users", "shared_pasts"})


@boundary(
    ("sql/functions/tasks/claim_task.sql", "insert into ledger_entries values (1);"),
    ("sql/functions/boxes/open_box.sql", "update earnest_private.ledger_transactions t set amount = 1;"),
    ("sql/functions/boxes/open_box.sql", "delete from wallet_balance_snapshots;"),
)
def only_the_ledger_writes_transactions_entries_and_snapshots(source):
    money = "ledger_transactions|ledger_entries|wallet_balance_snapshots|ledger_watermark"
    writing = rf"(?:insert into|merge into|update|delete from|truncate)\s+(?:earnest_private\.)?(?:{money})\b"
    for path, found in sql_matches(under(source, "sql/functions/", "sql/demo/"), writing):
        if not path.startswith("sql/functions/ledger/"):
            yield path, found


@boundary(
    ("sql/functions/ledger/spend.sql", "insert into ledger_entries values (1);"),
    ("sql/functions/ledger/post.sql", "insert into earnest_private.ledger_entries select 1;"),
)
def every_entry_is_made_by_entries_of(source):
    inserting = r"(?:insert|merge) into\s+(?:earnest_private\.)?ledger_entries\b[^;]*"
    return [found for found in sql_matches(under(source, "sql/functions/"), inserting) if "entries_of(" not in found[1]]


@boundary(
    ("sql/functions/boxes/open_box.sql", "perform post_plain_grants(1);"),
    ("sql/functions/ledger/spend.sql", "insert into ledger_transactions values (1);"),
)
def every_domain_posts_by_one_routine(source):
    """The batch has a short cut, which test_plain_batches.sql holds to the same rows."""
    writing = r"(?:insert|merge) into\s+(?:earnest_private\.)?ledger_transactions\b|post_plain_grants\("
    own = [f"sql/functions/ledger/{name}.sql" for name in ("post", "post_plain_grants", "grant_rewards")]
    return [found for found in sql_matches(under(source, "sql/functions/"), writing) if found[0] not in own]


@boundary(
    ("sql/functions/core/checks.sql", "select from currencies c;"),
    ("sql/functions/core/checks.sql", "perform lock_user(1);"),
)
def core_names_no_domain(source):
    return foreign_names(source, "core", (), {*tables(under(source, "sql/install/")), "salt"})


@boundary(
    ("sql/functions/tasks/terms.sql", "create or replace function earnest_private.clock(x integer)\nlanguage sql"),
    ("sql/functions/tasks/terms.sql", "create or replace view earnest.users as select;"),
    ("sql/migrations/0001_core.sql", "CREATE FUNCTION stray() returns void"),
    ("sql/migrations/0001_core.sql", "create or replace view stray as select;"),
)
def each_function_is_defined_once_and_none_in_a_migration(source):
    seen = set()
    for path, text in sorted(under(source, "sql/functions/").items()):
        for definition in definitions(text):
            if definition.name in seen:
                yield path, definition.name
            seen.add(definition.name)
    defining = r"create\s+(?:or replace\s+)?(?:function|procedure|view|trigger)\s+\S+"
    yield from sql_matches(under(source, "sql/migrations/"), defining)


@boundary(("sql/functions/tasks/claim_task.sql", "create or replace function earnest.unclaim_task()\nlanguage sql"))
def a_public_functions_file_is_named_for_it(source):
    for path, text in under(source, "sql/functions/").items():
        for definition in definitions(text):
            schema, _, name = definition.name.partition(".")
            if (definition.kind, schema) == ("routine", "earnest") and name != PurePath(path).stem:
                yield path, name


_OUTLIVING = re.compile(
    r"(?:^|;|\b(?:begin|then|else|loop)\s)\s*"
    r"(?:listen \w+|prepare \w+(?= as|\()|set (?!local |constraints |transaction )[\w. ]+?(?:=| to )|set role \w+)"
    r"|create\s+temp(?:orary)?\s+\w+|\bwith hold\b|pg_(?:try_)?advisory_lock\w*"
    r"|set_config\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*(?<!true)\)"
)


@boundary(
    *(
        ("sql/functions/tasks/claim_task.sql", f"begin {statement}; end;")
        for statement in (
            "listen claims",
            "set work_mem = '1GB'",
            "set session timezone to 'UTC'",
            "create temporary table claims ()",
            "perform set_config('earnest.api_key', lower('x'), false)",
            "perform pg_advisory_lock(1)",
            "declare claims cursor with hold for select",
        )
    ),
    ("worker/earnest_worker/loop.py", 'QUERY = "listen work"'),
)
def nothing_outlives_a_transaction(source):
    exempt = {
        "earnest/database.py": "settle_in makes its settings only where it has found that no pooler is between",
        "earnest/demo.py": "it has a private cluster to itself",
    }
    statements = [*under(source, "sql/functions/").items(), *python_strings(source)]
    for path, text in statements:
        # In Python, a capital letter starts a sentence.
        if path not in exempt and (path.endswith(".sql") or not text[:1].isupper() or text.split()[0].isupper()):
            yield from ((path, found.strip()) for found in _OUTLIVING.findall(code(text)))


@boundary(
    ("sql/functions/tasks/claim_task.sql", "select now();"),
    ("sql/functions/tasks/claim_task.sql", "select CURRENT_DATE;"),
    ("sql/functions/tasks/claim_task.sql", "select date 'today';"),
    ("sql/migrations/0001_core.sql", "create table stray (at timestamptz default clock_timestamp());"),
    ("api/earnest_api/app.py", "TODAY = date.today()"),
    ("worker/earnest_worker/loop.py", "NOW = time.time()"),
)
def time_comes_only_from_clock(source):
    asking = (
        # With the transaction's id, its start tells whose lock on a user it is. It is never read as a time.
        r"(?<!locked_at = )\bnow\(\)|\b(?:clock_timestamp|statement_timestamp|transaction_timestamp|timeofday)\("
        r"|\b(?:current_(?:date|time|timestamp)|localtime|localtimestamp)\b|'now'"
        r"|\b(?:date|timestamp|timestamptz) '(?:today|yesterday|tomorrow)'|'(?:today|yesterday|tomorrow)'::"
    )
    for path, found in sql_matches(under(source, "sql/functions/", "sql/migrations/"), asking):
        if path != "sql/functions/core/clock.sql":
            yield path, found

    # Each tells the time to somebody outside, who has a clock of their own. None decides what is earned or paid.
    exempt = {
        "earnest/signatures.py": "a signature's timestamp",
        "worker/earnest_worker/payer.py": "an order's timestamp",
        "earnest/welcome.py": "a sample to try",
        "earnest/demo.py": "it stands in for an authenticator app",
    }
    for path, node in python_nodes(source):
        if path not in exempt and isinstance(node, ast.Attribute):
            name = f"{getattr(node.value, 'id', None) or getattr(node.value, 'attr', None)}.{node.attr}"
            if re.fullmatch(r"(date|datetime)\.(now|utcnow|today)|time\.(time|time_ns|localtime|gmtime)", name):
                yield path, name


@pytest.mark.parametrize("name", BOUNDARIES)
def test_the_source_keeps_the_boundary(name):
    check, _ = BOUNDARIES[name]
    assert sorted(check(SOURCE)) == []


@pytest.mark.parametrize("name", BOUNDARIES)
def test_each_planted_violation_is_found(name):
    check, planted = BOUNDARIES[name]
    before = len(list(check(SOURCE)))
    for path, text in planted:
        assert len(list(check(SOURCE | {path: f"{SOURCE[path]}\n{text}\n"}))) == before + 1, text


@pytest.fixture(scope="module")
def installed(server):
    """Without the tests' fixtures."""
    with server.temporary_database() as name, psycopg.connect(server.url(name), autocommit=True) as conn:
        install(server.url(name, OWNER))
        yield conn


@pytest.mark.parametrize(
    "planted",
    [
        "create table earnest.stray ()",
        "create table public.stray ()",
        "create function public.stray() returns integer return 1",
        "create type public.stray as enum ()",
        "create extension pg_trgm schema earnest_private",
    ],
)
def test_an_install_makes_nothing_outside_its_two_schemas_no_public_table_and_no_extension(installed, planted):
    strays = """
        select o.identity
        from (
            select tableoid, oid from pg_class union all select tableoid, oid from pg_proc
            union all select tableoid, oid from pg_type union all select tableoid, oid from pg_extension
        ) c, pg_identify_object(c.tableoid, c.oid, 0) o
        -- The objects that initdb makes have lower numbers.
        where c.oid >= 16384 and (
            o.schema not in ('earnest', 'earnest_private', 'pg_toast') or o.type = 'extension'
            or (o.schema, o.type) = ('earnest', 'table')
        )
    """
    assert installed.execute(strays).fetchall() == []
    with installed.transaction(force_rollback=True):
        installed.execute(planted)
        assert installed.execute(strays).fetchall()
