"""The model's ways to earn: tasks, streaks, samples, boxes and a leaderboard."""

from collections import defaultdict
from datetime import date
from math import inf

from .ledger import DAY, HOUR, LONG_AGO, MINUTE, NEVER, Record, midnight, require
from .referrals import Referrals

RANKED = {"grant", "task_reward", "streak_bonus", "referral_bonus", "commission"}


def window(repeats, day):
    """Its first day, and that of the next."""
    if repeats == "weekly":
        return (monday := day - day.weekday() * DAY), monday + 7 * DAY
    return (day, day + DAY) if repeats == "daily" else (date.min, None)


class Earning(Referrals):
    def __init__(self, now):
        super().__init__(now)
        self.tasks, self.boxes, self.arrivals = {}, {}, []
        self.completions, self.freezes, self.samples = defaultdict(list), defaultdict(list), defaultdict(dict)

    def create_task(self, task, currency, **terms):
        plain = {"repeats": "once", "budget": inf, "max_completions": inf, "streak_bonuses": [], "requires": []}
        self.tasks[task] = Record(cooldown=None, pending_for=None, paused=False, created_at=self.now)
        vars(self.tasks[task]).update(plain | terms)

    def update_task(self, task, amount):
        self.tasks[task].amount = amount

    def pause_task(self, task):
        self.tasks[task].paused = True

    def resume_task(self, task):
        self.tasks[task].paused = False

    def history(self, user, task):
        return [completion for each in user.selves for completion in self.completions[each, task]]

    def claim_task(self, user_ref, task, idempotency_key):
        user = self.user(user_ref)
        return self.once((user, "claim", idempotency_key), task, lambda: self.claim(user, self.tasks[task]))

    def claim(self, user, task):
        today = user.day(self.now)
        period, _ = window(task.repeats, today)
        require(not user.suspended, "user_suspended")
        require(not task.paused, "task_closed")
        for last in (done for each in user.selves for done in self.completions[each, task][-1:]):
            if task.repeats == "unlimited":
                require(last.at + task.cooldown <= self.now, "already_claimed")
            else:
                require(last.period < period and last.ends_at <= self.now, "already_claimed")
        for required in task.requires:
            rewards = (done.reward for done in self.history(user, self.tasks[required]))
            require(any(not reward or reward.state in ("pending", "posted") for reward in rewards), "task_locked")
        require(task.max_completions > 0, "task_sold_out")
        require(reward := self.pay("task_reward", user, task.amount, task), "budget_exhausted")
        task.max_completions -= 1
        answer = self.posting(reward) | {"state": "completed"}
        streak = [*self.streak_so_far(user, task, today), reward] if task.repeats == "daily" else []
        self.complete(user, task, today, reward, streak)
        for milestone in task.streak_bonuses:
            days = [day for day in streak if day]
            if milestone["days"] == len(streak) and all(day.state in ("pending", "posted") for day in days):
                self.freezes[user, task] += [today] * min(milestone["freezes"], 30 - len(self.freezes[user, task]))
                if bonus := self.pay("streak_bonus", user, milestone["amount"], task):
                    for day in days:
                        day.consequences.append(bonus)
        return answer | {"streak": len(streak) or None}

    def complete(self, user, task, day, reward, streak=()):
        period, following = window(task.repeats, day)
        ends_at = user.start_of(following) if following else NEVER
        at = reward.created_at if reward else LONG_AGO
        self.completions[user, task].append(Record(period=period, ends_at=ends_at, at=at, reward=reward, streak=streak))

    def streak_so_far(self, user, task, today):
        """The rewards of its days, after using up the freezes that keep it."""
        for last in self.completions[user, task][-1:]:
            between = (last.period + n * DAY for n in range(1, (today - last.period).days))
            missed = [d for d in between if user.start_of(d + DAY) - max(user.start_of(d), last.ends_at) >= 12 * HOUR]
            held = sorted(self.freezes[user, task])
            if len(held) >= len(missed) and all(given <= day for given, day in zip(held, missed, strict=False)):
                self.freezes[user, task] = held[len(missed) :]
                return last.streak
        return []

    def grant_streak_freezes(self, user_ref, task, freezes, idempotency_key):
        user = self.user(user_ref)
        held = self.freezes[user, self.tasks[task]]

        def grant():
            require(len(held) + freezes <= 30, "limit_exceeded")
            held.extend([user.day(self.now)] * freezes)
            return {}

        self.once((user, "freezes", idempotency_key), freezes, grant)

    def import_completions(self, completions):
        [row] = completions
        if self.was_erased(row["user"]):
            return {"erased": 1}
        user, task = self.user(row["user"]), self.tasks[row["task"]]
        if self.history(user, task):
            return {"present": 1}
        self.complete(user, task, None, None)
        return {"added": 1}

    def import_streaks(self, streaks):
        [row] = streaks
        self.complete(self.user(row["user"]), self.tasks[row["task"]], row["last_day"], None, [None] * row["current"])
        return {"added": 1}

    def record_arrivals(self, samples):
        counts = dict.fromkeys(("stored", "revised", "duplicate", "historical", "future", "queued"), 0)
        for row in sorted(samples, key=lambda row: row["occurred_at"]):
            self.upsert_user(row["user"])
            user, at = self.user(row["user"]), row["occurred_at"]
            stored = self.samples[user].get(row["ref"])
            if stored and (stored.retracted or (stored.at, stored.value) == (at, row["value"])):
                counts["duplicate"] += 1
                continue
            day, today = stored.day if stored else user.day(at), user.day(self.now)
            self.samples[user][row["ref"]] = Record(day=day, at=at, value=row["value"], retracted=False)
            counts["revised" if stored else "stored"] += 1
            ahead = day > today or at > self.now + 5 * MINUTE
            counts["future" if ahead else "historical" if day < today - DAY else "queued"] += 1
            if (today - day).days <= self.tasks["walk"].late_days:
                self.arrivals.append(Record(user=user, day=day, due=max(at, user.start_of(day)) if ahead else self.now))
        return counts

    def retract_sample(self, user_ref, kind, ref):
        require(sample := self.samples[self.user(user_ref)].get(ref), "unknown_sample")
        sample.retracted = True

    def step_arrivals(self):
        task = self.tasks["walk"]
        for user, day in dict.fromkeys((a.user, a.day) for a in self.arrivals if a.due <= self.now):
            counted = (s for s in self.samples[user].values() if s.day == day and not s.retracted)
            if (
                not (user.erased or user.suspended or task.paused)
                and user.day(task.created_at) <= day <= user.day(self.now)
                and all(done.period != day for done in self.history(user, task))
                and sum(s.value for s in counted if s.at <= self.now + 5 * MINUTE) >= task.min_total
                and (reward := self.pay("task_reward", user, task.amount, task))
            ):
                self.complete(user, task, day, reward)
        self.arrivals = [arrival for arrival in self.arrivals if arrival.due > self.now]

    def create_box(self, box, currency, prizes, **terms):
        self.boxes[box] = self.active_box = Record(prizes=[{"stock": inf} | p for p in prizes], opened_at={}, **terms)

    def close_box(self, box):
        if self.active_box is self.boxes[box]:
            self.active_box = None

    def open_box(self, user_ref, box, idempotency_key):
        user = self.user(user_ref)
        return self.once((user, "box", idempotency_key), box, lambda: self.draw(user, self.boxes[box]))

    def draw(self, user, box):
        require(not user.suspended, "user_suspended")
        require(box is self.active_box, "box_closed")
        require(box.opened_at.get(user.name, LONG_AGO) + box.cooldown <= self.now, "box_cooling_down")
        left = {place: p for place, p in enumerate(box.prizes, 1) if p["stock"] and p["amount"] <= box.budget}
        require(left, "box_empty")
        prize = left[self.answer["prize"]]
        prize["stock"] -= 1
        reward = self.pay("box_prize", user, prize["amount"], box) if prize["amount"] else None
        box.opened_at[user.name] = reward.created_at if reward else self.now
        return {"id": reward, "prize": self.answer["prize"], "amount": prize["amount"]}

    def create_leaderboard(self, board, metric, currency, period, prizes, refresh_every):
        self.board = Record(period=period, prizes=prizes, unsettled=self.now.date(), budget=inf, pending_for=None)

    def step_leaderboards(self):
        while True:
            start, end = (midnight(day, "UTC") for day in window(self.board.period, self.board.unsettled))
            if self.now < end:
                return
            scores = defaultdict(list)
            for t in self.transactions:
                if t.state == "posted" and start <= t.posted_at < end and t.kind in RANKED and t.rest:
                    scores[t.payee].append(t)
            ranking = sorted(
                (-sum(t.rest for t in ts), max(t.posted_at for t in ts), ts[-1].serial, user)
                for user, ts in scores.items()
                if not user.suspended and not user.erased
            )
            for (*_, user), prize in zip(ranking, self.board.prizes, strict=False):
                self.pay("leaderboard_prize", user, prize, self.board)
            self.board.unsettled = end.date()
