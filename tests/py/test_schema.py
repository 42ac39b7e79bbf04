"""Rules that hold for everything installed, checked against the catalog."""

import os
import re

import pytest
from psycopg.errors import UndefinedColumn

from api import value
from earnest import catalog
from earnest.sources import Sources
from foreground import CHECKOUT
from installation import OURS

# At most a few rows for each user, currency, bot or thing that an operator has made.
BOUNDED = """
    salt settings installation installed_objects currencies wallet_accounts wallet_balance_snapshots ledger_watermark
    profiles shared_pasts erased_identities telegram_bots telegram_chats line_writer sample_kinds tasks pools
    pool_shards referral_policy referral_earnings mystery_boxes mystery_box_prizes leaderboards leaderboard_schedules
    reminders broadcasts webhook_endpoints withdrawal_policies payout_providers operator_invitations analytics_progress
    referral_counts
"""
# "What is kept" in docs/database.md names these.
RECORDS = """
    users ledger_transactions ledger_entries ledger_memos samples task_attempts task_completions task_postbacks
    streak_freezes streak_milestones missed_rewards unpaid_rewards clawbacks referral_codes referrals referral_rewards
    referral_activations referral_status_history mystery_box_claims leaderboard_prizes withdrawal_requests
    payout_transactions payout_batches payout_days payout_provider_events wallet_corrections operators audit_log
    api_keys bot_template_versions analytics_rollup_runs analytics_movements analytics_user_days analytics_days
    analytics_task_days
"""


def names(db, query):
    return [name for (name,) in db.execute(query)]


def python_in(*directories):
    files = {path: path.read_text() for directory in directories for path in (CHECKOUT / directory).rglob("*.py")}
    assert files
    return files


def test_every_public_function_runs_as_its_owner_with_a_fixed_search_path(db):
    unsafe = f"""
        select proname from pg_proc
        where (pronamespace = 'earnest'::regnamespace or pronamespace in {OURS} and prosecdef)
            and (prosecdef and 'search_path=earnest_private, pg_temp' = any (proconfig)) is not true
    """
    # A procedure that commits can have neither.
    assert names(db, unsafe) == ["work"]


def test_every_public_function_and_view_has_a_comment(db):
    entries = catalog.read_entries(db)
    assert {entry.kind for entry in entries.values()} == {"function", "procedure", "view"}
    assert [name for name, entry in entries.items() if not entry.description] == []


def test_the_installer_knows_every_function_view_and_trigger_and_none_is_overloaded(db):
    present = f"""
        select pronamespace::regnamespace || '.' || proname from pg_proc where pronamespace in {OURS}
        union all select oid::regclass::text from pg_class where relkind = 'v' and relnamespace in {OURS}
        union all select tgname || ' on ' || tgrelid::regclass from pg_trigger where not tgisinternal
    """
    defined = [definition.name for file in Sources().functions for definition in file.definitions]
    assert sorted(names(db, present)) == sorted(defined) == sorted(set(defined))


def test_the_errors_raised_are_exactly_those_of_the_catalogue(db):
    sql = "\n".join(names(db, f"select prosrc from pg_proc where pronamespace in {OURS}"))
    raised = set(re.findall(r"\b(?:fail|fail_until|refuse_unknown|refusal)\(\s*(?:case when \S+ then )?'(\w+)'", sql))
    raised |= set(re.findall(r'Problem\(\s*"(\w+)"', "\n".join(python_in("api").values())))
    assert raised == catalog.read_errors(db).keys()


def definitions(db):
    """Each function and view with its text, and the triggers' text. Comments are left out."""
    texts = f"""
        select pronamespace::regnamespace || '.' || proname, pg_get_functiondef(oid) from pg_proc
        where pronamespace in {OURS}
        union all select oid::regclass::text, pg_get_viewdef(oid) from pg_class
        where relkind = 'v' and relnamespace in {OURS}
        union all select 'triggers', string_agg(pg_get_triggerdef(oid), ' ') from pg_trigger where not tgisinternal
    """
    return {name: re.sub(r"--.*", "", text) for name, text in db.execute(texts)}


def unreached(db):
    """The private functions, views, tables and types that nothing public leads to."""
    texts = definitions(db) | dict(
        db.execute(f"""
            select t.oid::regtype::text, coalesce(string_agg(a.atttypid::regtype::text, ' '), '')
            from pg_type t left join pg_attribute a on a.attrelid = t.typrelid
            where t.typnamespace in {OURS} and t.typcategory <> 'A'
                and t.typrelid not in (select oid from pg_class where relkind = 'v')
            group by t.oid
        """).fetchall()
    )
    left = {name.removeprefix("earnest_private.") for name in texts if name.startswith("earnest_private.")}
    reached = [text for name, text in texts.items() if not name.startswith("earnest_private.")]
    reached += [path.read_text() for path in (CHECKOUT / "sql/install").glob("*.sql")]
    while reached:
        found = left & set(re.findall(r"\w+", reached.pop()))
        left -= found
        reached += [texts[f"earnest_private.{name}"] for name in found]
    return {name for name in left if "yoyo" not in name}


@pytest.mark.once
def test_nothing_private_is_unused(db):
    assert unreached(db) == set()
    db.execute("""
        create type earnest_private.stray_kind as enum ();
        create table earnest_private.strays (kind earnest_private.stray_kind);
        create function earnest_private.stray() returns void language plpgsql
        as 'begin perform stray() from strays; end'
    """)
    assert unreached(db) == {"stray", "strays", "stray_kind"}


@pytest.mark.once
def test_every_table_is_bounded_or_a_record_or_has_rows_deleted_by_a_step(db):
    texts = {name.rpartition(".")[2]: text for name, text in definitions(db).items()}
    code, called = "", set(names(db, "select routine from earnest_private.step_routines"))
    while called:
        text = texts.pop(called.pop())
        code += text
        # An erasure deletes for one user only.
        called |= (set(re.findall(r"(\w+)\(", text)) & texts.keys()) - {"delete_personal_rows"}
    pruned = set(re.findall(r"(?:delete from |delete_old\(\s*')(\w+)", code))
    tables = set(names(db, "select tablename from pg_tables where schemaname ~ '^earnest' and tablename !~ 'yoyo'"))
    kept = set((BOUNDED + RECORDS).split())
    assert (tables - pruned - kept, kept - tables) == (set(), set())


def test_each_error_has_a_name_and_a_sqlstate_of_its_own(db):
    errors = catalog.read_errors(db).values()
    assert len({error.sqlstate for error in errors}) == value(db, "select count(*) from earnest.errors")
    assert all(re.fullmatch(r"EA(?!000)\d{3}", error.sqlstate) and 400 <= error.http_status < 600 for error in errors)


def test_plpgsql_check_finds_no_error_and_no_warning(db, server):
    if not value(db, "select count(*) from pg_available_extensions where name = 'plpgsql_check'"):
        required = os.environ.get("CI") and server.bin.is_relative_to("/usr/lib/postgresql")
        (pytest.fail if required else pytest.skip)("plpgsql_check is not installed for this server")
    db.execute("create extension plpgsql_check schema public; set search_path = earnest_private")
    findings = f"""
        select distinct format('%s, line %s: %s: %s', p.proname, c.lineno, c.level, c.message)
        from pg_proc p
        join pg_language l on l.oid = p.prolang and l.lanname = 'plpgsql'
        left join pg_trigger t on t.tgfoid = p.oid
        cross join public.plpgsql_check_function_tb(
            p.oid, coalesce(t.tgrelid, 0), fatal_errors => false, security_warnings => false
        ) c
        where p.pronamespace in {OURS}
    """
    assert names(db, findings) == []
    db.execute("create function stray() returns void language plpgsql as 'begin perform nothing from users; end'")
    assert "nothing" in value(db, findings)


def test_the_bodies_of_sql_functions_are_valid(db):
    # The install checks none, since they may name what it creates later.
    db.execute("set search_path = earnest_private; set check_function_bodies = off")
    validate = f"""
        set check_function_bodies = on;
        select fmgr_sql_validator(oid) from pg_proc
        where pronamespace in {OURS} and prolang = (select oid from pg_language where lanname = 'sql')
    """
    db.execute("create function stray() returns void language sql as 'select nothing from users'")
    with pytest.raises(UndefinedColumn, match="nothing"):
        db.execute(validate)
    db.execute("drop function stray")
    db.execute(validate)


def test_each_event_type_is_named_by_a_test_that_receives_events(db):
    # Not by just any test, since the audit log's actions have some of the same names.
    tests = [path.read_text() for kind in ("py", "sql") for path in (CHECKOUT / "tests").rglob(f"test_*.{kind}")]
    receiving = "\n".join(
        text for text in tests if re.search(r"\b(received|bot_events)\(|Receiver|Payer|->> 'type'", text)
    )
    named = set(re.findall(r"\w+\.\w+", receiving))
    assert set(names(db, "select type from earnest.event_types")) - named == set()


def test_no_line_of_sql_is_over_120_characters():
    files = [path for directory in ("sql", "tests", "bench") for path in (CHECKOUT / directory).rglob("*.sql")]
    widths = {
        f"{path.relative_to(CHECKOUT)}:{number}": len(line)
        for path in files
        for number, line in enumerate(path.read_text().splitlines(), 1)
    }
    assert max(widths.values()) <= 120, [place for place, width in widths.items() if width > 120]
