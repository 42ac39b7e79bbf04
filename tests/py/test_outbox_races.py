"""Workers that claim at once. Each race has a twin without its guard, which shows that the race is real."""

from api import value
from carriers import grant
from races import overlap, remove_guard, with_and_without_guard

CLAIM_LINE = "select message_id from earnest.claim_line(gen_random_uuid())"


def ask_for_lines(conn, count):
    conn.execute("select tests.set_clock('2026-06-10T12:00Z'), earnest.offer_line_writer()")
    conn.execute("select tests.walk('u' || n, '2026-06-10T12:00Z', 1) from generate_series(1, %s) n", [count])


@with_and_without_guard
def test_two_workers_claim_different_webhooks_without_waiting(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest.claim_webhooks", "for update skip locked")
    db.execute("select tests.subscribe('shop')")
    grant(db, 2)
    first, second = overlap(connect, *(f"select tests.claim_webhooks('shop', '{name}', 1)" for name in "ab"))
    assert (first.rows == second.rows, second.waited) == (not guarded, not guarded)
    assert value(db, "select count(*) from earnest.outbox where status = 'sending'") == (2 if guarded else 1)


@with_and_without_guard
def test_a_report_that_meets_a_rivals_claim_settles_nothing(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.settle", " and m.attempt_token = p_token")
    db.execute("select tests.subscribe('shop')")
    grant(db)
    [message] = value(db, "select tests.claim_webhooks('shop', 'a')")
    db.execute("select tests.set_clock(now() + '1 minute')")
    _, report = overlap(
        connect,
        "select tests.claim_webhooks('shop', 'b')",
        f"select tests.settle_webhooks('shop', 'a', '{{{message}}}', 200)",
    )
    assert (report.error, report.waited) == (None, True)
    assert value(db, "select status from earnest.outbox") == ("sending" if guarded else "delivered")


@with_and_without_guard
def test_two_workers_never_ask_for_the_same_line(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest.claim_line", "for update skip locked")
    ask_for_lines(db, 1)
    first, second = overlap(connect, CLAIM_LINE, CLAIM_LINE)
    assert (len(first.rows), second.error, second.rows) == (1, None, [] if guarded else first.rows)


@with_and_without_guard
def test_two_workers_do_not_both_take_the_days_last_line(db, connect, guarded):
    if not guarded:
        stale = "(select lines_left(o, v_now) from line_writer o)"
        remove_guard(db, "earnest.claim_line", "lines_left(w, v_now)", stale)
    # More than one claim locks, so that the second finds a request of its own.
    ask_for_lines(db, 12)
    db.execute("select earnest.configure(lines_per_day => 1)")
    _, second = overlap(connect, CLAIM_LINE, CLAIM_LINE)
    assert (second.error, second.waited) == (None, True)
    assert value(db, "select count(*) from earnest.outbox where status = 'sending'") == (1 if guarded else 2)


@with_and_without_guard
def test_the_cleanup_spares_an_old_message_that_is_being_retried(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.clean_up_outbox", " and is_old(m, v_before) for update skip locked")
    db.execute("select tests.set_clock(now()), tests.subscribe('shop')")
    grant(db)
    db.execute("select tests.exhaust_webhooks('shop'), tests.set_clock(now() + '40 days')")
    _, cleanup = overlap(connect, "select earnest.retry_dead_messages()", "select earnest.run_step('outbox-cleanup')")
    assert cleanup.error is None
    assert value(db, "select count(*) from earnest.outbox") == (1 if guarded else 0)


@with_and_without_guard
def test_a_report_takes_its_messages_in_the_order_that_an_erasure_does(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest.settle_webhooks", "order by r.id")
    db.execute("select tests.subscribe('shop')")
    grant(db, 2)
    low, high = sorted(value(db, "select tests.claim_webhooks('shop', 'a')"))
    lock = "select from earnest_private.outbox_messages where id = {} for update nowait"
    report = f"select tests.settle_webhooks('shop', 'a', '{{{high}, {low}}}', 200)"
    erasure, settled = overlap(connect, lock.format(low), report, then=lock.format(high))
    assert (settled.waited, erasure.error) == (True, None if guarded else "LockNotAvailable")
