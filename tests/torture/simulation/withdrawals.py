"""The model's withdrawals and payouts, and erasure, which an open withdrawal forbids."""

from .earning import Earning
from .ledger import DAY, LONG_AGO, MINUTE, REWARDS, SECOND, Record, date_in, midnight, require

OPEN = ("pending", "approved", "paying")


class Model(Earning):
    def __init__(self, now):
        super().__init__(now)
        self.withdrawals, self.batches, self.terms = [], [], Record()

    def erase_user(self, user_ref):
        user = self.user(user_ref)
        require(not any(w.user is user and w.status in OPEN for w in self.withdrawals), "withdrawal_open")
        user.erased = True
        for t in [t for t in self.pending if user.suspended and t.payee is user and t.kind in REWARDS]:
            self.void(t)

    def set_withdrawal_policy(self, currency, **terms):
        vars(self.terms).update(terms)

    def require_good_standing(self, user):
        require(not user.suspended, "user_suspended")
        require(user.balance >= 0, "user_in_debt")

    def require_eligible(self, user, amount):
        """Returns when the day of the limit ends."""
        self.require_good_standing(user)
        today = date_in(self.now, user.zone)
        starts_at = midnight(today, user.zone)
        recent = [w for w in self.withdrawals if w.day_ends_at > starts_at and w.user in user.selves]
        running = [w for w in recent if w.day_ends_at > self.now]
        used = sum(w.amount for w in running if w.status in (*OPEN, "paid"))
        require(used + amount <= self.terms.daily_limit, "daily_limit_reached")
        self.require_funds(user, amount)
        if running:
            return max(w.day_ends_at for w in running)
        return max(midnight(today + (2 if recent else 1) * DAY, user.zone), user.start_of(user.day(self.now) + DAY))

    def quote_withdrawal(self, user_ref, currency, amount):
        user, fee = self.user(user_ref), self.terms.fee + amount * self.terms.fee_percent // 100
        require(amount >= self.terms.min_amount and amount > fee, "below_minimum")
        self.require_eligible(user, amount)
        require(user.telegram_id or self.terms.provider == "manual", "no_telegram_id")
        quote = Record(user=user, amount=amount, fee=fee, provider=self.terms.provider, used=False)
        quote.expires_at = self.now + 10 * MINUTE
        return {"id": quote, "fee": fee, "payout_amount": (amount - fee) * self.terms.rate}

    def request_withdrawal(self, user_ref, quote_id, idempotency_key):
        user = self.user(user_ref)
        return self.once((user, "withdrawal", idempotency_key), quote_id, lambda: self.hold(user, quote_id))

    def hold(self, user, quote):
        require(quote.user is user, "unknown_quote")
        require(not quote.used, "quote_used")
        require(quote.expires_at > self.now, "quote_expired")
        w = Record(user=user, amount=quote.amount, fee=quote.fee, provider=quote.provider)
        w.day_ends_at = self.require_eligible(user, w.amount)
        w.status = "approved" if w.amount < self.terms.auto_approve_below else "pending"
        w.token, w.leased_until, w.in_doubt, w.look_up, w.refused = None, LONG_AGO, False, False, False
        self.post("withdrawal_hold", user, self.system["withdrawing"], w.amount)
        self.withdrawals.append(w)
        quote.used = True
        return {"id": w, "status": w.status, "balance": user.balance}

    def end(self, w, status):
        assert w.status in OPEN
        held = self.system["withdrawing"]
        if status == "paid":
            self.post("withdrawal_payout", held, self.system["paid_out"], w.amount - w.fee)
            self.post("withdrawal_fee", held, self.system["fees"], w.fee)
        else:
            self.post("withdrawal_refund", held, w.user, w.amount, forced=True)
        w.status, w.token = status, None
        return {"status": status}

    def cancel_withdrawal(self, id):
        require(id.status in ("pending", "cancelled"), "wrong_withdrawal_status")
        return self.end(id, "cancelled") if id.status == "pending" else {"status": "cancelled"}

    def take(self, w, version, *statuses):
        """`w.version` is what the reviewer has just read."""
        require(version == w.version, "stale_version")
        require(w.status in statuses, "wrong_withdrawal_status")

    def approve_withdrawal(self, id, version):
        self.take(id, version, "pending")
        self.require_good_standing(id.user)
        id.status = "approved"
        return {"status": "approved"}

    def reject_withdrawal(self, id, version):
        self.take(id, version, "pending", "approved")
        return self.end(id, "rejected")

    def review_withdrawals(self, reviews):
        [review] = reviews
        return getattr(self, review["decision"] + "_withdrawal")(review["id"], review["version"])

    def may_leave(self, w):
        return not w.user.suspended and w.user.balance >= 0

    def create_payout_batch(self, currency):
        batch = [w for w in self.withdrawals if (w.status, w.provider) == ("approved", "manual") and self.may_leave(w)]
        require(batch, "nothing_to_pay")
        for w in batch:
            w.status = "paying"
        self.batches.append(batch)
        return {"batch": len(self.batches), "payouts": len(batch), "amount": sum(w.amount for w in batch)}

    def mark_payout_batch(self, batch, paid):
        for w in self.batches[batch - 1]:
            if w.status == "paying":
                self.end(w, "paid" if paid else "failed")

    def mark_payout(self, id, version, paid):
        self.take(id, version, "paying")
        require(paid or id.leased_until <= self.now, "payout_under_way")
        id.look_up = True
        return self.end(id, "paid" if paid else "failed")

    def claim_payout(self, provider, token):
        """Which payout is due is taken from the answer. The caller goes on until none is, so every lost call is met."""
        for w in self.withdrawals:
            if w.token and w.leased_until <= self.now:
                w.token, w.leased_until, w.in_doubt = None, LONG_AGO, w.in_doubt or not w.refused
        if not self.answer or not self.answer["id"]:
            return None
        [w] = (w for w in self.withdrawals if w.id == self.answer["id"])
        assert (w.provider, w.token) == (provider, None), "a second call for one payout"
        answer = {"look_up": w.look_up, "amount": w.amount}
        if not w.look_up:
            assert w.status in ("approved", "paying"), f"a {w.status} withdrawal was sent"
            assert self.may_leave(w), "a payout left for a user who is suspended or in debt"
            w.status, w.look_up, w.refused = "paying", True, False
        w.token, w.leased_until = token, self.now + 30 * SECOND
        return answer

    def settle_payout(self, token, id, outcome, report):
        settled = token == id.token
        if settled:
            id.token, id.leased_until = None, LONG_AGO
        if settled and id.status in OPEN:
            self.follow_call(id, outcome)
        if outcome == "reported":
            self.take_report(id, report["status"])
        return settled

    def follow_call(self, w, outcome):
        if outcome == "refused":
            w.refused = w.look_up = True
        elif outcome == "absent" and w.refused:
            w.refused = False
            if not w.in_doubt:
                self.end(w, "failed")
        elif outcome == "absent" and self.may_leave(w):
            w.look_up = False
        elif outcome in ("unsent", "halted") and not w.in_doubt:
            w.status, w.look_up = "approved", False
        elif outcome == "unknown" and not w.refused:
            w.in_doubt = True

    def take_report(self, w, status):
        if w.status in OPEN:
            self.end(w, "paid" if status == "paid" else "failed")
        return {
            "status": w.status,
            "error": None if (w.status == "paid") == (status == "paid") else "payout_contradicted",
        }

    def record_payout_report(self, provider, report):
        return self.take_report(report["id"], report["status"])

    def check_payouts(self, payouts, provider):
        [payout] = payouts
        return {"needs_review": True} if self.take_report(payout["id"], "paid")["error"] else None
