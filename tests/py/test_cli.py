import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from api import member_url
from foreground import EARNEST, free_port

COMMANDS = [
    "up",
    "demo",
    "migrate",
    "api",
    "worker",
    "psql",
    "import",
    "status",
    "reconcile",
    "keys",
    "webhooks",
    "telegram",
    "encryption",
    "operators",
    "payouts",
]
HEAVY = {
    *("aiohttp", "argon2", "cryptography", "falcon", "gunicorn", "jinja2", "msgspec", "prometheus_client", "psycopg"),
    *("segno", "tabulate", "tqdm", "yoyo"),
}


def error_of(finished):
    """The message of a command that must have failed cleanly."""
    assert (finished.returncode, finished.stdout) == (1, ""), finished.stderr
    assert "Traceback" not in finished.stderr
    assert finished.stderr.count("Error: ") == 1
    return finished.stderr


def is_installed(url):
    with psycopg.connect(url) as conn:
        return conn.execute("select to_regnamespace('earnest_private') is not null").fetchone()[0]


def output_and_modules(cli, *arguments, **options):
    finished = cli(*arguments, env={"PYTHONVERBOSE": "1"}, **options)
    assert finished.returncode == 0
    return finished.stdout, set(re.findall(r"^import '([\w.]+)'", finished.stderr, re.MULTILINE))


@pytest.mark.once
def test_help_lists_every_command_and_loads_none_of_them_and_no_heavy_library(cli):
    output, loaded = output_and_modules(cli, "--help", url="")
    assert sorted(line.split()[0] for line in output.partition("Commands:\n")[2].splitlines()) == sorted(COMMANDS)
    assert {name for name in loaded if name.startswith("earnest")} == {"earnest", "earnest.cli"}
    assert not loaded & HEAVY


@pytest.mark.once
def test_each_command_has_help_that_loads_no_heavy_library():
    script = """if True:
        import click, sys
        from earnest.cli import main
        for command in main.commands.values():
            assert command.help.splitlines()[0] in command.get_help(click.Context(command, terminal_width=100))
        print(*sys.modules)
    """
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "earnest.cli.importing" in loaded
    assert not loaded & HEAVY


@pytest.mark.parametrize(
    ("command", "needs"),
    [
        ("migrate", set()),
        ("reconcile", set()),
        ("keys create shop", set()),
        ("psql -Xc select", set()),
        ("status", {"tabulate"}),
        ("worker --once", {"msgspec", "cryptography"}),
    ],
)
@pytest.mark.once
def test_a_short_command_loads_only_the_libraries_that_it_uses(cli, command, needs):
    _, loaded = output_and_modules(cli, *command.split())
    assert loaded & HEAVY == {"psycopg", *needs}


def test_migrate_installs_as_a_role_that_is_no_superuser(cli, empty_database_url):
    finished = cli("migrate", url=empty_database_url)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.strip()
    assert cli("status", url=empty_database_url).returncode == 0


def test_migrate_sql_prints_the_script_and_changes_nothing(cli, empty_database_url):
    finished = cli("migrate", "--sql", url=empty_database_url)
    assert "earnest.grant_reward" in finished.stdout, finished.stderr
    assert not is_installed(empty_database_url)


@pytest.mark.parametrize("command", ["status", "reconcile", "keys list", "worker --once", "api"])
@pytest.mark.once
def test_a_database_without_earnest_is_told_to_migrate(cli, empty_database_url, command):
    finished = cli(*command.split(), url=empty_database_url, env={"EARNEST_BIND": f"127.0.0.1:{free_port()}"})
    assert "earnest migrate" in error_of(finished)


def test_status_shows_what_the_view_holds(cli, db):
    items = db.execute("select section, item, ok from earnest.status").fetchall()
    rows = json.loads(cli("status", "--json").stdout)
    table = cli("status").stdout.splitlines()
    assert items
    assert sorted((row["section"], row["item"], row["ok"]) for row in rows) == sorted(items)
    assert table[0].split() == ["section", "item", "ok", "detail"]
    assert sorted(tuple(re.split(" {2,}", line)[:2]) for line in table[2:]) == sorted(item[:2] for item in items)


def test_reconcile_prints_nothing_for_a_sound_ledger(cli):
    finished = cli("reconcile")
    assert (finished.returncode, finished.stdout) == (0, "")


def test_reconcile_names_a_problem_and_exits_with_1(cli, db):
    db.execute("select earnest.create_currency('cli', 0), earnest.upsert_user('cli')")
    db.execute("select earnest.grant_reward('cli', 'cli', 5, 'cli')")
    db.execute("set session_replication_role = replica")
    db.execute("update earnest_private.ledger_entries set amount = amount * 2 where amount > 0")
    problem = db.execute("select problem from earnest.reconcile()").fetchone()[0]
    finished = cli("reconcile")
    assert finished.returncode == 1
    assert problem in finished.stdout


def scopes_of(db, name):
    return set(db.execute("select scopes::text[] from earnest.api_keys where name = %s", [name]).fetchone()[0])


def test_a_new_key_is_printed_alone_and_has_a_back_ends_scopes(cli, db):
    finished = cli("keys", "create", "shop")
    assert (len(finished.stdout.split()), finished.stderr) == (1, "")
    assert scopes_of(db, "shop") == {"read", "users", "arrivals", "postings", "claims"}
    assert finished.stdout.strip() not in cli("keys", "list").stdout


def test_scopes_may_be_repeated_or_joined_with_commas(cli, db):
    cli("keys", "create", "watch", "--scope", "read, users", "--scope", "arrivals")
    assert scopes_of(db, "watch") == {"read", "users", "arrivals"}


@pytest.mark.once
def test_a_revoked_key_is_listed_with_both_dates(cli):
    def listed():
        return next(line.split() for line in cli("keys", "list").stdout.splitlines() if line.startswith("007"))

    cli("keys", "create", "007", "--scope", "read")
    name, scopes, created = listed()
    assert cli("keys", "revoke", "007").returncode == 0
    assert listed()[:3] == ["007", "read", created] == [name, scopes, created]
    assert listed()[3] >= created


@pytest.mark.parametrize("command", ["keys create shop --scope wizard", "keys revoke wizard"])
def test_a_refusal_is_one_message_that_names_the_value(cli, command):
    assert "wizard" in error_of(cli(*command.split()))


def test_an_argument_that_is_not_text_is_refused(cli):
    assert "not valid UTF-8" in error_of(cli("keys", "create", os.fsdecode(b"caf\xe9")))


def test_a_role_without_rights_is_told_so(cli, server, db):
    db.execute("create role stranger_to_cli login")
    message = error_of(cli("keys", "list", url=server.url(db.info.dbname, "stranger_to_cli")))
    assert "permission denied" in message
    assert "earnest_admin" in message


@pytest.mark.parametrize(("command", "other"), [("api", "worker"), ("worker", "api")])
@pytest.mark.once
def test_a_service_with_the_role_of_the_other_does_not_start(cli, database_url, command, other):
    url, env = member_url(database_url, f"earnest_{other}"), {"EARNEST_BIND": f"127.0.0.1:{free_port()}"}
    assert f"a member of earnest_{command}." in error_of(cli(command, url=url, env=env, timeout=60))


@pytest.mark.parametrize("command", ["migrate", "migrate --sql", "status", "worker --once", "api", "up"])
@pytest.mark.once
def test_an_unreachable_database_is_named_without_its_password(cli, tmp_path, command):
    url = f"postgresql://ada:hunter2@/ledger?host={tmp_path}"
    message = error_of(cli(*command.split(), url=url, env={"EARNEST_BIND": f"127.0.0.1:{free_port()}"}))
    assert "Cannot reach the database" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ada:hunter2%zz@localhost/ledger",
        "postgresql://ada:a@hunter2@localhost/ledger",
        "postgresql://ada:a/hunter2@localhost/ledger",
        "mysql://ada:hunter2@localhost/ledger",
    ],
)
@pytest.mark.once
def test_a_malformed_url_is_refused_without_being_quoted(cli, url):
    message = error_of(cli("status", url=url))
    assert "EARNEST_DATABASE_URL" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("bind", ["8080", "localhost", "localhost:http", "localhost:70000", "http://localhost:80"])
@pytest.mark.once
def test_a_malformed_address_names_the_setting(cli, private, bind):
    assert f"EARNEST_BIND is {bind!r}" in error_of(cli("api", url="", env={"EARNEST_BIND": bind}))


@pytest.mark.parametrize("command", ["api", "up"])
@pytest.mark.once
def test_a_port_in_use_is_named_before_anything_is_made(cli, private, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        bind = f"127.0.0.1:{taken.getsockname()[1]}"
        message = error_of(cli(command, url="", env={"EARNEST_BIND": bind}))
    assert f"{bind}: Address already in use. Set EARNEST_BIND" in message
    assert not private.directory.exists()


def test_psql_gets_the_arguments_and_the_input_and_returns_its_status(cli, empty_database_url):
    script = "select :n * 2;\nselect 1 / 0;"
    finished = cli("psql", "-XAt", "-v", "n=21", "--set=ON_ERROR_STOP=1", url=empty_database_url, input=script)
    assert (finished.returncode, finished.stdout) == (3, "42\n")
    assert "psql is the PostgreSQL" in cli("psql", "--help", url=empty_database_url).stdout


def test_psql_gets_the_password_outside_its_command_line(cli, empty_database_url, tmp_path):
    (tmp_path / "psql").write_text('#!/bin/sh\necho "arguments: $*, password: $PGPASSWORD"')
    (tmp_path / "psql").chmod(0o755)
    finished = cli("psql", "-l", url=f"{empty_database_url}&password=hunter2", env={"PATH": str(tmp_path)})
    assert finished.stdout == "arguments: -l, password: hunter2\n"


@contextmanager
def psql_at_its_prompt():
    with subprocess.Popen([*EARNEST, "psql", "-XAt"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        os.write(process.stdin.fileno(), b"select 1;\n")
        assert process.stdout.readline() == b"1\n"
        yield process


def test_an_interrupt_is_left_for_psql_to_handle(empty_database_url, monkeypatch):
    monkeypatch.setenv("EARNEST_DATABASE_URL", empty_database_url)
    with psql_at_its_prompt() as process:
        process.send_signal(signal.SIGINT)
        assert process.communicate(b"select 42;\n")[0] == b"42\n"
    assert process.returncode == 0


def test_first_commands_that_start_together_share_one_installed_private_cluster(cli, private):
    with ThreadPoolExecutor(3) as pool:
        created = list(pool.map(lambda name: cli("keys", "create", name, url=""), "abc"))
    assert [len(finished.stdout.split()) for finished in created] == [1, 1, 1], created
    assert cli("psql", "-XAtc", "select count(*) from earnest.api_keys", url="").stdout == "3\n"
    assert private.postmaster() is None


@pytest.mark.once
def test_libpq_variables_do_not_lead_away_from_the_private_cluster(cli, private):
    environment = {"PGSERVICE": "elsewhere", "PGDATABASE": "other", "PGUSER": "other", "PGPORT": "1"}
    finished = cli("psql", "-XAtc", "select current_database()", url="", env=environment)
    assert finished.stdout == "earnest\n", finished.stderr


@pytest.mark.once
def test_a_terminated_command_stops_the_private_cluster(private):
    with psql_at_its_prompt() as process:
        assert private.postmaster()
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert private.postmaster() is None
