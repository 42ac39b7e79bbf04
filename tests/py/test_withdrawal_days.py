"""Users who change zones at random, and take all that the daily limit lets them."""

import random
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest

from api import value

LIMIT = 10
SHORTEST_DAY = timedelta(hours=23)
ZONES = (
    *("UTC", "Europe/Berlin", "Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu", "Australia/Lord_Howe"),
    *("America/Santiago", "America/Havana", "Asia/Beirut", "Pacific/Auckland", "America/Los_Angeles", "Asia/Dubai"),
)
TERMS = "select left_today, day_ends_at from earnest.withdrawal_terms(%s)"


@pytest.mark.parametrize(
    ("seed", "start"), [(1, "2026-03-27T12:00Z"), (2, "2026-04-02T20:00Z"), (3, "2026-10-24T03:00Z")]
)
def test_no_sequence_of_zone_changes_widens_the_daily_limit(db, seed, start):
    rng, now = random.Random(seed), datetime.fromisoformat(start)
    db.execute("select tests.set_clock(%s), earnest.create_currency('PTS', 0)", [now])
    db.execute("select earnest.set_withdrawal_policy('PTS', daily_limit => %s)", [LIMIT])
    taken, first_midnight = {f"u{n}": [] for n in range(10)}, {}

    def take(user):
        if left := db.execute(TERMS, [user]).fetchone()[0]:
            amount = rng.choice([left, left, 1])
            db.execute("select tests.ask_to_withdraw(%s, %s)", [user, amount])
            taken[user].append((now, amount))

    for n, user in enumerate(taken):
        db.execute("select tests.fund_users(%s)", [user])
        # A first zone applies at once, so those who have none yet begin their day with a request.
        if n % 3:
            db.execute("select earnest.upsert_user(%s, %s)", [user, rng.choice(ZONES)])
        else:
            take(user)
        first_midnight[user] = db.execute(TERMS, [user]).fetchone()[1]

    for _ in range(50):
        for user in taken:
            if rng.random() < 0.5:
                left = db.execute(TERMS, [user]).fetchone()[0]
                db.execute("select earnest.upsert_user(%s, %s)", [user, rng.choice(ZONES)])
                assert db.execute(TERMS, [user]).fetchone()[0] == left, (user, now)
            if rng.random() < 0.8:
                take(user)
        next_end = value(db, "select min(t.day_ends_at) from earnest.users u, earnest.withdrawal_terms(u.user_ref) t")
        assert next_end > now
        now = rng.choice([next_end.astimezone(UTC), now + timedelta(minutes=rng.randrange(1, 600))])
        db.execute("select tests.set_clock(%s)", [now])

    for user, requests in taken.items():
        assert sum(amount for _, amount in requests) > 2 * LIMIT, "a traveller is still paid"

        def between(first, last, requests=requests):
            return sum(amount for at, amount in requests if first <= at <= last)

        # What someone who never moves could take: a limit for each day that the time touches.
        for (first, _), (last, _) in combinations(requests, 2):
            assert between(first, last) <= LIMIT * (1 - (first - last) // SHORTEST_DAY), (user, first, last)
        for last, _ in requests:
            days = 2 + (last - first_midnight[user].astimezone(UTC)) // SHORTEST_DAY
            assert between(requests[0][0], last) <= LIMIT * max(days, 1), (user, last)
