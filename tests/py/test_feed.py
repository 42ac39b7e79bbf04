"""The feed moves with the watermark, which only committed transactions can show."""

import pytest

from races import attempt, begin, remove_guard, with_and_without_guard


@pytest.fixture
def db(db):
    db.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('ann'), earnest.upsert_user('bob')")
    return db


def read(conn, cursor=None, page_size=100):
    for _ in range(3):
        conn.execute("select earnest.run_step('balance-snapshots')")
    return conn.execute(
        "select cursor, kind, from_user, to_user, amount from earnest.posting_feed(%s, %s::integer)",
        [cursor, page_size],
    ).fetchall()


def test_the_feed_has_each_posting_once_in_the_order_of_posting(db):
    assert read(db) == []
    db.execute("""
        create temporary table held as select id from earnest.grant_reward('bob', 'PTS', 1, 'held', pending => true);
        select earnest.void_pending((earnest.grant_reward('bob', 'PTS', 2, 'voided', pending => true)).id);
        select earnest.grant_reward('ann', 'PTS', 9, 'grant'), earnest.transfer('ann', 'bob', 'PTS', 3, 'transfer');
        select earnest.reverse_transaction((earnest.spend('ann', 'PTS', 4, 'spend')).id, 'reversal');
        select earnest.post_pending(id) from held;
    """)
    seen, cursor = [], None
    while page := read(db, cursor, 2):
        seen, cursor = [*seen, [row[1:] for row in page]], page[-1][0]
    assert seen == [
        [("grant", None, "ann", 9), ("transfer", "ann", "bob", 3)],
        [("spend", "ann", None, 4), ("reversal", None, "ann", 4)],
        [("grant", None, "bob", 1)],
    ]

    db.execute("select earnest.erase_user('bob')")
    assert [row[3] for row in read(db)] == ["ann", None, None, "ann", None]
    for wrong in ("", "x", "-1", "9" * 19, int(cursor) + 1000):
        assert attempt(db, f"select earnest.posting_feed('{wrong}')").error == "invalid_cursor"


@with_and_without_guard
def test_a_reader_never_passes_a_posting_that_commits_late(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest.posting_feed", " and e.id <= v_safe_id")
    late = begin(connect())
    late.execute("select earnest.grant_reward('ann', 'PTS', 5, 'late')")
    db.execute("select earnest.grant_reward('bob', 'PTS', 7, 'prompt')")
    seen = read(db)
    late.execute("commit")
    seen += read(db, seen[-1][0] if seen else None)
    assert [row[-1] for row in seen] == ([5, 7] if guarded else [7])
