"""The model's rewards: how they are paid and taken back, and what they pay to referrers."""

from datetime import timedelta

from .ledger import DAY, EARNED, HOUR, NEVER, REWARDS, SECOND, Ledger, Record, require

VERSIONS = {"pending": 1, "held": 2, "active": 3, "rejected": 4}


class Referrals(Ledger):
    def __init__(self, now):
        super().__init__(now)
        self.referrals, self.codes, self.follow_ups = {}, {}, []

    def pay(self, kind, user, amount, terms):
        """None if the budget of `terms` has no room."""
        if amount > terms.budget:
            return None
        terms.budget -= amount
        ready_at = self.entry_time(user) + (terms.pending_for or timedelta())
        reward = self.post(kind, self.system["funding"], user, amount, post_at=terms.pending_for and ready_at)
        if kind in EARNED and user in self.referrals:
            self.follow_ups.append(Record(referral=self.referrals[user], reward=reward, due=ready_at))
        return reward

    def undo_reward(self, reward):
        if reward.state == "pending":
            self.void(reward)
        elif reward.state == "posted":
            self.undo(reward, None, clawback=True)

    def claw_back(self, id):
        require(id.kind in REWARDS, "not_a_reward")
        if id.state in ("pending", "posted"):
            self.undo_reward(id)
            for consequence in id.consequences:
                self.claw_back(consequence)

    def set_referral_policy(self, **terms):
        self.policy = Record(**terms)

    def referral_code(self, user_ref):
        user = self.user(user_ref)
        assert self.codes.setdefault(user, self.answer) == self.answer

    def rotate_referral_code(self, user_ref):
        self.codes.pop(self.user(user_ref), None)

    def upline(self, user):
        while referral := self.referrals.get(user):
            yield referral
            user = referral.referrer

    def closes_cycle(self, selves, referrer):
        return referrer in selves or any(referral.referrer in selves for referral in self.upline(referrer))

    def refer(self, referee, referrer, status):
        referral = Record(referee=referee, referrer=referrer, status=status, paid=[], qualified_at=None)
        referral.after = len(self.transactions)
        self.referrals[referee] = referral
        return referral

    def attach_referral(self, user_ref, code):
        user = self.user(user_ref)
        [referrer] = (owner for owner, its_code in self.codes.items() if its_code == code)
        if referral := self.referrals.get(user):
            require(referral.referrer is referrer, "already_referred")
        else:
            require(not self.closes_cycle(user.selves, referrer), "circular_referral")
            require(not user.suspended, "user_suspended")
            require(user.selves == [user] and user.joined_at + 7 * DAY >= self.now, "user_not_new")
            referral = self.refer(user, referrer, "pending")
            self.follow_ups.append(Record(referral=referral, reward=None, due=self.now))
        return {"id": referral, "status": referral.status}

    def import_referrals(self, referrals):
        [row] = referrals
        users = [None if self.was_erased(name) else self.user(name) for name in (row["referee"], row["referrer"])]
        if None in users:
            return {"erased": 1}
        referee, referrer = users
        if stored := self.referrals.get(referee):
            require(stored.referrer is referrer and stored.status in ("active", "rejected"), "import_conflict")
            return {"present": 1}
        require(not self.closes_cycle([referee], referrer), "circular_import")
        self.refer(referee, referrer, "active")
        return {"added": 1}

    def activate_referral(self, user_ref):
        referral = self.referrals[self.user(user_ref)]
        if referral.status == "pending":
            self.qualify(referral, len(self.transactions))
        return {"id": referral, "status": referral.status}

    def qualify(self, referral, after):
        referee, referrer = referral.referee, referral.referrer
        lately = [r for r in self.referrals.values() if r.qualified_at and r.qualified_at > self.now - HOUR]
        referral.qualified_at, referral.after, referral.status = self.now, after, "held"
        if not (
            referee.suspended
            or referrer.suspended
            or any(other.erased for other in referee.selves if other is not referee)
            or sum(r.referrer in referrer.selves for r in lately) >= self.policy.max_per_hour
        ):
            self.make_active(referral)

    def make_active(self, referral):
        self.set_status(referral, "active")
        referral.paid += self.pay_referrer("referral_bonus", referral.referrer, self.policy.referrer_amount)
        referral.paid += self.pay_referrer("referral_bonus", referral.referee, self.policy.referee_amount)

    def set_status(self, referral, status):
        referral.status = status
        for news in self.follow_ups:
            if news.referral is referral and news.due == NEVER:
                news.due = self.now

    def pay_referrer(self, kind, user, amount):
        reward = amount and not user.suspended and not user.erased and self.pay(kind, user, amount, self.policy)
        return [reward] if reward else []

    def approve_referral(self, id, version):
        require(version == VERSIONS[id.status], "stale_version")
        require(id.status in ("held", "active"), "not_in_review")
        if id.status == "held":
            require(all(user.erased or not user.suspended for user in (id.referee, id.referrer)), "user_suspended")
            self.make_active(id)
        return {"status": "active"}

    def reject_referral(self, id, version):
        require(version == VERSIONS[id.status], "stale_version")
        self.set_status(id, "rejected")
        for reward in id.paid:
            self.undo_reward(reward)
        return {"status": "rejected"}

    def step_referrals(self):
        for news in sorted((news for news in self.follow_ups if news.due <= self.now), key=lambda news: news.due):
            news.due = self.follow(news.referral, news.reward)
        self.follow_ups = [news for news in self.follow_ups if news.due]

    def when_posted(self, rewards):
        return min((max(self.now + SECOND / 2, reward.due) for reward in rewards), default=None)

    def follow(self, referral, reward):
        """Returns when to look again, or None."""
        if reward and reward.state == "pending":
            return self.when_posted([reward])
        if referral.status == "pending" and (met_by := self.condition_met_by(referral)) is not None:
            self.qualify(referral, max(met_by, referral.after))
        if not reward or reward.state != "posted":
            return None
        if referral.status == "pending":
            earlier = (t for t in self.pending if t.payee is reward.payee and t.serial < reward.serial)
            return self.when_posted(t for t in earlier if t.kind in EARNED)
        if reward.serial <= referral.after:
            return None
        if referral.status == "held":
            return NEVER
        passed = []
        for link, percent in zip(self.upline(reward.payee), self.policy.commission_percents, strict=False):
            if link.status != "active":
                break
            passed.append(link)
            amount = 0 if link.referrer in reward.payee.selves else reward.rest * percent // 100
            for commission in self.pay_referrer("commission", link.referrer, amount):
                reward.consequences.append(commission)
                for each in passed:
                    each.paid.append(commission)
        return None

    def condition_met_by(self, referral):
        if self.policy.activates_on == "earnings":
            earned = 0
            for t in self.transactions:
                if t.kind in EARNED and t.state == "posted" and t.payee in referral.referee.selves:
                    earned += t.rest
                    if earned >= self.policy.min_earned:
                        return t.serial
        return 0 if self.policy.activates_on == "joining" else None
