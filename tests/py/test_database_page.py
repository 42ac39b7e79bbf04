"""docs/database.md adds Earnest to an app's database, and removes it again, with no superuser."""

import re
from decimal import Decimal

import psycopg

from api import value
from earnest import installer
from foreground import CHECKOUT

PAGE = (CHECKOUT / "docs/database.md").read_text()
OBJECTS = """
    select 'class', oid from pg_class union all select 'function', oid from pg_proc
    union all select 'type', oid from pg_type union all select 'schema', oid from pg_namespace
    union all select rolname, 0 from pg_roles where rolname <> 'earnest_owner'
"""


def blocks_under(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"^```\w+\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)


def test_earnest_is_added_beside_an_app_and_leaves_nothing_when_it_is_removed(own_server):
    make_owner, let_in = blocks_under("Beside an app")
    list_dependents, remove = blocks_under("Removing Earnest")
    own_server.execute("create role dba login createrole; create role shop_app login")
    own_server.execute("create database shop owner dba")

    def connect(role):
        return psycopg.connect(own_server.url("shop", role), autocommit=True)

    with connect("dba") as dba, connect("shop_app") as app:
        dba.execute("create table orders (number integer); grant create on schema public to shop_app")
        before = set(dba.execute(OBJECTS))

        dba.execute(make_owner)
        installer.install(own_server.url("shop", "earnest_owner"))
        with connect("earnest_owner") as owner:
            owner.execute(let_in)
            app.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('17')")
            assert value(app, "select balance from earnest.grant_reward('17', 'PTS', 5, 'k')") == Decimal(5)
            assert dba.execute(list_dependents).fetchall() == []

            app.execute("create view rich as select user_ref from earnest.wallet_user_balances")
            assert owner.execute(list_dependents).fetchall() == [("rule _RETURN on view rich",)]
            owner.execute(remove)

        assert set(dba.execute(OBJECTS)) == before
