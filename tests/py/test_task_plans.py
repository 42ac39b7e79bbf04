"""What a call reads does not grow with history, even if its plans were made while the tables were tiny."""

import pytest

from api import value
from installation import READ

CALLS = {
    "user_tasks": "select earnest.user_tasks('ada')",
    "streaks": "select earnest.streaks('ada')",
    "claim_task": "select earnest.claim_task('ada', 'visit', gen_random_uuid()::text)",
    "a guess": "select earnest.claim_task('ada', 'quiz', 'k', 'wrong')",
}


def rows_read(db, call):
    with db.transaction(force_rollback=True):
        before = value(db, READ)
        db.execute(call)
        return value(db, READ) - before


def test_no_call_reads_a_users_history(db):
    db.execute("""
        select earnest.create_currency('PTS', 0), earnest.upsert_user('ada');
        select earnest.create_task('visit', 'PTS', 1, 'daily', max_per_user => 999,
            streak_bonuses => '[{"days": 2, "amount": 1}, {"days": 201, "amount": 1}]');
        select earnest.create_task('quiz', 'PTS', 1, 'unlimited', verified_by => 'code', secret => 'word',
            requires => '{visit}');
        select tests.claim_on('ada', 'visit', 0), tests.set_clock(tests.noon(1));
        analyze;
    """)
    first = {name: rows_read(db, call) for name, call in CALLS.items()}
    db.execute("""
        select tests.claim('ada', 'visit', tests.noon(n)), tests.prove('ada', 'quiz', 'word')
        from generate_series(1, 199) n;
        select tests.set_clock(tests.noon(200));
    """)
    db.execute("vacuum")

    assert {name: rows_read(db, call) for name, call in CALLS.items()} == pytest.approx(first, abs=30)
