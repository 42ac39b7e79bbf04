"""Who may use what, as the catalog has it and as each role finds it."""

import pytest
from psycopg.errors import InsufficientPrivilege

from api import member_url, value
from earnest import catalog
from earnest_api.routes import ROUTES
from installation import OURS
from races import attempt

ROLES = ("earnest_reader", "earnest_api", "earnest_worker", "earnest_admin")
HOLD_SECRETS = {"api_keys", "sealed_values", "due_webhooks"}
AROUND_ROUTES = {"authorize", "authorize_user", "admit_user", "recall_answer", "remember_answer"}
BEHIND_ENTRANCES = """
    accept_invitation read_enrollment enroll_operator begin_sign_in finish_sign_in payer_secrets record_payout_report
"""
WORKING = """
    errors installation steps run_step work due_webhooks claim_webhooks settle_webhooks hold_telegram_polling
    record_telegram_update claim_telegram_call settle_telegram_call offer_line_writer claim_line settle_line
    claim_payout settle_payout
"""


def expected(role, entries):
    reading = {name for name, entry in entries.items() if not entry.writes} - HOLD_SECRETS
    return {
        "earnest_reader": reading,
        "earnest_api": reading | {route.target for route in ROUTES} | AROUND_ROUTES | set(BEHIND_ENTRANCES.split()),
        "earnest_worker": set(WORKING.split()),
        "earnest_admin": set(entries),
    }[role]


def use(entry):
    if entry.kind == "view":
        return f"select v::text from earnest.{entry.name} v"
    nulls = ", ".join(f"null::{argument.type}" for argument in entry.arguments)
    return f"{'call' if entry.kind == 'procedure' else 'select'} earnest.{entry.name}({nulls})"


@pytest.fixture
def login(database_url, connect):
    def login(role):
        member_url(database_url, role)
        return connect(user=f"{role}_login")

    return login


def test_public_has_no_right_on_anything(db):
    granted = f"""
        select name from (
            select nspname::text, coalesce(nspacl, acldefault('n', nspowner)) from pg_namespace where oid in {OURS}
            union all
            select proname, coalesce(proacl, acldefault('f', proowner)) from pg_proc where pronamespace in {OURS}
            union all
            select relname, relacl from pg_class where relnamespace in {OURS}
        ) o (name, acl), aclexplode(acl) a
        where a.grantee = 0
    """
    assert db.execute(granted).fetchall() == []
    db.execute("create function earnest.stray() returns void language sql as ''")
    assert value(db, granted) == "stray"


@pytest.mark.parametrize("role", ROLES)
def test_a_role_has_no_right_on_a_table_and_cannot_write_through_a_view(db, login, role):
    rights = f"""
        select relname from pg_class
        where relnamespace in {OURS} and relkind in ('r', 'p', 'v', 'S') and has_table_privilege(%s, oid,
            'insert, update, delete, truncate, references, trigger'
                || case when relkind = 'v' and relnamespace = 'earnest'::regnamespace then '' else ', select' end)
    """
    assert db.execute(rights, [role]).fetchall() == []
    for statement in (
        "select earnest_private.clock()",
        "create table earnest.mine ()",
        "delete from earnest.currencies",
    ):
        with pytest.raises(InsufficientPrivilege):
            login(role).execute(statement)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_can_use_what_it_needs_and_nothing_else(db, login, role):
    db.execute("""
        select earnest.create_currency('PTS', 0), earnest.create_task('walk', 'PTS', 1, 'daily', 9, 'steps', 1);
        select earnest.record_arrivals(
            jsonb_build_array(jsonb_build_object('user', 'ann', 'kind', 'steps', 'occurred_at', now())));
        select earnest.run_step('arrivals'), earnest.grant_reward('ann', 'PTS', 1, 'k', pending => true, memo => 'm');
    """)
    entries, conn = catalog.read_entries(db), login(role)
    errors = {name: attempt(conn, use(entry)).error for name, entry in entries.items()}
    assert {name for name, error in errors.items() if error != "InsufficientPrivilege"} == expected(role, entries)
    # Null arguments may be refused, but only by name.
    assert set(errors.values()) <= {None, "InsufficientPrivilege", *catalog.read_errors(db)}, errors


def test_a_login_with_no_role_can_use_nothing_even_if_it_is_let_into_the_schema(db):
    entries = catalog.read_entries(db)
    # A role belongs to the cluster, so it is never committed.
    with db.transaction(force_rollback=True):
        db.execute("create role stranger; grant usage on schema earnest to stranger; set local role stranger")
        for entry in entries.values():
            with pytest.raises(InsufficientPrivilege), db.transaction():
                db.execute(use(entry))


def test_no_role_can_log_in_or_holds_a_special_right(db):
    special = "rolcanlogin or rolsuper or rolcreaterole or rolcreatedb or rolreplication or rolbypassrls"
    rows = db.execute(f"select rolname, {special} from pg_roles where rolname = any (%s)", [list(ROLES)])
    assert dict(rows) == dict.fromkeys(ROLES, False)
