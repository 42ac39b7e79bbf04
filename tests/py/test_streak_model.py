"""Days reported in any order, with freezes, against a model that keeps only sets of days and counts afresh."""

import json
import random
from datetime import date, timedelta
from itertools import pairwise

import pytest

from installation import problems

BONUSES = {2: 100, 4: 10_000, 7: 1_000_000}
FREEZES_AT = 4
DAYS = 24


class Model:
    def __init__(self):
        self.done = set()
        self.frozen = {}  # day: the day on which its freeze was granted
        self.held = []
        self.milestones = set()  # (length, the day on which it was reached)

    def cover(self, after, before):
        """Freezes the days between, if the freezes held cover them all."""
        missed = [day for day in range(after + 1, before) if day not in self.frozen]
        self.held.sort()
        if len(missed) > len(self.held) or any(granted > day for granted, day in zip(self.held, missed, strict=False)):
            return False
        self.frozen |= {day: self.held.pop(0) for day in missed}
        return True

    def thaw(self, days):
        self.held += [self.frozen.pop(day) for day in days if day in self.frozen]

    def runs(self):
        runs = []
        for day in sorted(self.done):
            if not runs or any(missed not in self.frozen for missed in range(runs[-1][-1] + 1, day)):
                runs.append([])
            runs[-1].append(day)
        return runs

    def complete(self, day, today):
        last = max(self.done, default=day)
        if day < last:
            self.cover(last, today)
        self.done.add(day)
        self.thaw([day])
        for earlier, later in pairwise(sorted(self.done)):
            if later >= day:
                self.cover(earlier, later)
        for run in self.runs():
            for length in BONUSES:
                if length <= len(run) and not any((length, reached) in self.milestones for reached in run):
                    self.milestones.add((length, run[length - 1]))
                    self.held += [run[length - 1]] * (length == FREEZES_AT)
        self.thaw(range(max(self.done) + 1, today))

    def state(self, today):
        """(current, longest, freezes, balance)"""
        lengths = [len(run) for run in self.runs()]
        current = lengths[-1] if self.cover(max(self.done), today) else 0
        freezes = len(self.held)
        self.thaw(range(max(self.done) + 1, today))
        return current, max(lengths), freezes, len(self.done) + sum(BONUSES[length] for length, _ in self.milestones)


def noon(day):
    return f"{date(2026, 3, 20) + timedelta(day)}T12:00Z"


@pytest.mark.parametrize("freeze_rate", [0, 0.25])
def test_streaks_freezes_and_bonuses_follow_the_model(db, freeze_rate):
    bonuses = [{"days": n, "amount": a, "freezes": 1 if n == FREEZES_AT else None} for n, a in BONUSES.items()]
    db.execute("select tests.set_clock(%s), earnest.create_currency('PTS', 0)", [noon(0)])
    db.execute(
        "select earnest.create_task('walk', 'PTS', 1, 'daily', arrival_kind => 'steps', late_days => 30,"
        " streak_bonuses => %s)",
        [json.dumps(bonuses)],
    )
    state = "select current_days, longest_days, freezes, earnest.balance(%(u)s, 'PTS') from earnest.streaks(%(u)s)"

    for seed in range(20):
        draw, model, user = random.Random(seed), Model(), {"u": str(seed)}
        db.execute("select earnest.upsert_user(%(u)s, 'Europe/Berlin')", user)
        arrivals = [(day + draw.choice([0, 0, 1, 3, 6, 12]), day) for day in range(DAYS) if draw.random() < 0.75]
        draw.shuffle(arrivals)
        for today in range(DAYS + 12):
            db.execute("select tests.set_clock(%s)", [noon(today)])
            if draw.random() < freeze_rate:
                db.execute("select earnest.grant_streak_freezes(%s, 'walk', 1, %s)", [str(seed), str(today)])
                model.held.append(today)
            for day in (day for arrives, day in arrivals if arrives == today):
                before = model.state(today)[0] if model.done else 0
                db.execute("select tests.walk(%s, %s, 1, %s)", [str(seed), noon(today), noon(day)])
                model.complete(day, today)
                found = db.execute(state, user).fetchone()
                assert found == model.state(today), f"seed {seed}: day {day}, reported on day {today}"
                assert found[0] >= before, f"seed {seed}: day {day} shortened a streak"

    assert problems(db) == []
