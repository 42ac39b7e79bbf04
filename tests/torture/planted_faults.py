"""Guards to take out of an installed database, one at a time, and the ordinary tests of each one's domain.

As a pytest plugin, it keeps a test from failing merely because a guard's text or name is gone.
"""

import os
import re
from dataclasses import dataclass

import pytest
from psycopg.sql import quote

import races

DOMAINS = {
    "ledger": "sql/ledger py/test_ledger_races.py py/test_ledger.py",
    "users": "sql/users py/test_users_races.py sql/withdrawals",
    "arrivals": "sql/arrivals py/test_arrival_races.py py/test_arrival_properties.py",
    "tasks": "sql/tasks py/test_task_races.py",
    "streaks": "sql/streaks sql/rewards py/test_task_races.py py/test_streak_model.py",
    "boxes": "sql/boxes py/test_box_races.py",
    "referrals": "sql/referrals py/test_referral_races.py",
    "clawbacks": "sql/rewards py/test_clawback_races.py py/test_referral_races.py",
    "withdrawals": "sql/withdrawals py/test_withdrawal_races.py py/test_shared_past_races.py",
    "payouts": "sql/payouts py/test_payout_races.py",
    "corrections": "sql/corrections py/test_corrections.py",
    "leaderboards": "sql/leaderboards py/test_leaderboard_races.py py/test_leaderboards.py",
    "imports": "sql/moving_in py/test_import_programme.py",
    "operators": "sql/operators py/test_operator_races.py",
    "outbox": "sql/outbox py/test_outbox_races.py",
    "work": "sql/work py/test_step_races.py",
}


@dataclass(frozen=True)
class Fault:
    domain: str
    name: str
    plant: str
    """SQL, which raises if the guard is not there to take out."""

    @property
    def tests(self):
        return [f"tests/{path}" for path in DOMAINS[self.domain].split()]


def edit(domain, function, what, guard, replacement=""):
    return Fault(
        domain,
        f"{function} without {what}",
        f"""
        set check_function_bodies = off;
        do $plant$
        declare
            v_text text := (
                select pg_get_functiondef(p.oid) from pg_proc p
                where p.proname = {quote(function)} and p.pronamespace::regnamespace::text like 'earnest%'
            );
        begin
            assert strpos(v_text, {quote(guard)}) > 0, {quote(f"{function} has lost the text of {what}")};
            execute replace(v_text, {quote(guard)}, {quote(replacement)});
        end $plant$
        """,
    )


def user_lock(domain, function):
    return edit(domain, function, "the user's lock", "lock_user(user_ref)", "find_user(user_ref)")


def index(domain, name):
    """Leaves an index that is not unique, and hides that from reconcile(), which would only have missed its name."""
    return Fault(
        domain,
        f"{name} not unique",
        f"""
        do $plant$
        declare
            v_text text := pg_get_indexdef('earnest_private.{name}'::regclass);
            v_table regclass := (select conrelid from pg_constraint where conname = '{name}');
        begin
            execute coalesce('alter table ' || v_table || ' drop constraint ', 'drop index earnest_private.')
                || '{name}';
            execute replace(v_text, 'UNIQUE ', '');
            execute 'create or replace view earnest_private.guard_problems as '
                || replace(pg_get_viewdef('earnest_private.guard_problems'), '{name}', 'uq_users_ref');
        end $plant$
        """,
    )


FAULTS = [
    user_lock("ledger", "spend"),
    edit("ledger", "lock_transaction", "its lock", "perform lock_with_successors(", "perform ("),
    edit("ledger", "transfer", "the lock order", 'from_user < to_user collate "C"', "true"),
    index("ledger", "uq_ledger_transactions_reversal"),
    edit("ledger", "undoable_amount", "the limit on refunds", "p_amount > v_rest", "false"),
    edit("ledger", "require_postable", "the check of void_at", "p_pending.void_at <= clock()", "false"),
    index("users", "uq_users_telegram_id"),
    edit("users", "erase_user", "the check for open withdrawals", "w.finished_at is null", "false"),
    edit("arrivals", "classify_sample", "the check of the time", "is_ahead(p_occurred_at, p_now)", "false"),
    user_lock("tasks", "claim_task"),
    index("tasks", "uq_task_completions_period"),
    user_lock("streaks", "grant_streak_freezes"),
    edit("streaks", "pay_milestones", "the check for clawbacks", "continue when ", "continue when false and "),
    user_lock("boxes", "open_box"),
    edit("referrals", "require_no_cycle", "its lock", "where p.only_row;", "where false;"),
    index("referrals", "uq_referrals_referee"),
    edit("clawbacks", "take_back", "the referrers' locks", "perform lock_with_referrers(v_user_id);"),
    user_lock("withdrawals", "request_withdrawal"),
    edit("withdrawals", "require_eligible", "the lock on a shared past", "perform lock_past(p_user);"),
    index("withdrawals", "uq_withdrawal_requests_quote"),
    edit("payouts", "claim_payout", "the user's lock", "continue when not try_lock_holders(v_request.user_id);"),
    edit("payouts", "mark_payout", "the check for a call under way", "m.locked_until > clock()", "false"),
    edit("corrections", "lock_correction_for_review", "the user's lock", "lock_holders(c.user_id)"),
    edit("corrections", "approve_correction", "a second person", "requested_by = acting_person()", "id is null"),
    edit("leaderboards", "settle_period", "the winners' locks", "perform lock_holders(variadic v_winners);"),
    index("leaderboards", "uq_leaderboard_snapshots_final"),
    edit("imports", "import_referral", "the check for cycles", "closes_cycle(v_referee.id, v_referrer.id)", "false"),
    edit("operators", "signed_in", "the check of the expiry", "s.expires_at > clock()", "true"),
    edit("outbox", "settle", "the check of the token", "m.attempt_token = p_token", "true"),
    edit("work", "run_job", "its lock", "if not pg_try_advisory", "if false and not pg_try_advisory"),
]


def pytest_ignore_collect(collection_path):
    """A file of pgTAP is one test. It is left out if it names the planted index, or looks for edited functions."""
    if collection_path.suffix != ".sql":
        return None
    names = re.findall(r"earnest_private\.(uq_\w+)", os.environ.get("EARNEST_TEST_PLANT", ""))
    return any(tell in collection_path.read_text() for tell in [*names, "section = 'functions'"]) or None


def pytest_configure():
    # Such a test is about an index that stands behind a lock, or else about the text of a function.
    if "pg_get_functiondef" in os.environ.get("EARNEST_TEST_PLANT", ""):
        races.remove_guard = lambda *_: pytest.skip("it edits a function itself")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and re.search(r'(index|constraint) "uq_\w+".* does not exist|guard_missing', report.longreprtext):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "it only misses a name")
    return report
