"""The model's users and money, in one currency."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
LONG_AGO, NEVER = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
EARNED = {"task_reward", "streak_bonus", "box_prize"}
REWARDS = EARNED | {"referral_bonus", "commission", "leaderboard_prize"}


class Refused(Exception):
    pass


def require(condition, refusal):
    if not condition:
        raise Refused(refusal)


def midnight(day, zone):
    return datetime.combine(day, time(), ZoneInfo(zone or "UTC")).astimezone(UTC)


def date_in(moment, zone):
    return moment.astimezone(ZoneInfo(zone or "UTC")).date()


class Record:
    """What the database gives an id, which the first answer about it tells."""

    id = None

    def __init__(self, **fields):
        self.__dict__.update(fields)

    def __repr__(self):
        return f"<{self.id}>"


@dataclass(eq=False)
class Account:
    name: str
    balance: int = 0
    last_entry_at: datetime = LONG_AGO
    suspended: bool = False
    erased: bool = False


@dataclass(eq=False)
class User(Account):
    """One life of a name. `selves` are all its lives, which share a past."""

    selves: list = field(default_factory=list, repr=False)
    joined_at: datetime = LONG_AGO
    heir: "User | None" = None
    carried: int = 0
    opening: int = 0
    telegram_id: int | None = None
    zone: str | None = None
    old_zone: str | None = None
    moved_at: datetime = LONG_AGO
    held_day: date = date.min
    held_until: datetime = LONG_AGO

    def day(self, moment):
        if moment < self.moved_at:
            return min(self.held_day, date_in(moment, self.old_zone))
        return self.held_day if moment < self.held_until else max(self.held_day, date_in(moment, self.zone))

    def start_of(self, day):
        if day <= self.held_day:
            return min(self.moved_at, midnight(day, self.old_zone))
        return max(self.held_until, midnight(day, self.zone))

    def travel(self, zone, now):
        if self.zone and zone != self.zone:
            today = self.day(now)
            until = self.start_of(today + DAY)
            if now >= self.held_until:
                self.old_zone, self.moved_at = self.zone, now
            self.held_day, self.held_until = today, until
        self.zone = zone


class Ledger:
    def __init__(self, now):
        self.now = now
        self.answer = None
        """The database's, for what no rule decides: a draw, and which payout is due first."""
        self.lives = defaultdict(list)
        self.system = {n: Account(n) for n in ("funding", "redemption", "opening", "withdrawing", "paid_out", "fees")}
        self.transactions, self.pending, self.first_answers = [], [], {}

    def once(self, key, request, act):
        if key in self.first_answers:
            first_request, answer = self.first_answers[key]
            require(request == first_request, "idempotency_mismatch")
            return answer | {"replayed": True}
        answer = act()
        self.first_answers[key] = request, answer
        return answer | {"replayed": False}

    def living(self, name):
        return next((user for user in self.lives[name][-1:] if not user.erased), None)

    def user(self, name):
        require(user := self.living(name), "unknown_user")
        return user

    def upsert_user(self, user_ref, timezone=None, telegram_id=None):
        if not (user := self.living(user_ref)):
            selves = self.lives[user_ref]
            selves.append(user := User(user_ref, selves=selves, joined_at=self.now))
            for former in selves[-2:-1]:
                former.heir, user.suspended = user, former.suspended
                self.carry_debt(former)
        if timezone:
            user.travel(timezone, self.now)
        user.telegram_id = telegram_id or user.telegram_id

    def set_preferences(self, user_ref, timezone):
        self.user(user_ref).travel(timezone, self.now)

    def suspend_user(self, user_ref):
        self.user(user_ref).suspended = True

    def unsuspend_user(self, user_ref):
        self.user(user_ref).suspended = False

    def carry_debt(self, user):
        while user.erased and user.heir:
            if owed := -min(user.balance, user.carried):
                payer, payee = (user.heir, user) if owed > 0 else (user, user.heir)
                self.post("carried_debt", payer, payee, abs(owed), forced=True)
                user.carried += owed
            user = user.heir

    def spendable(self, user):
        return user.balance - sum(t.rest for t in self.pending if t.payer is user)

    def require_funds(self, payer, amount):
        require(not isinstance(payer, User) or self.spendable(payer) >= amount, "insufficient_funds")

    def entry_time(self, *accounts):
        return max([self.now] + [a.last_entry_at for a in accounts if isinstance(a, User)])

    def move(self, payer, payee, amount):
        payer.balance -= amount
        payee.balance += amount
        payer.last_entry_at = payee.last_entry_at = self.entry_time(payer, payee)
        return payee.last_entry_at

    def post(self, kind, payer, payee, amount, pending=False, post_at=None, void_at=None, forced=False):
        if not forced:
            require(not payer.suspended and not payee.suspended, "user_suspended")
            self.require_funds(payer, amount)
        t = Record(kind=kind, payer=payer, payee=payee, rest=amount, state="pending", consequences=[], failures=0)
        t.created_at, t.void_at, t.due = self.entry_time(payer, payee), void_at, post_at or void_at or NEVER
        self.transactions.append(t)
        t.serial = len(self.transactions)
        if pending or post_at or void_at:
            self.pending.append(t)
        else:
            t.state, t.posted_at = "posted", self.move(payer, payee, amount)
        return t

    def posting(self, t):
        user = t.payer if isinstance(t.payer, User) else t.payee
        return {"id": t, "state": t.state, "amount": t.rest, "balance": user.balance if t.state == "posted" else None}

    def keyed(self, key, kind, payer, payee, amount, **terms):
        request = kind, payer.name, payee.name, amount, any(terms.values())
        return self.once(key, request, lambda: self.posting(self.post(kind, payer, payee, amount, **terms)))

    def grant_reward(self, user_ref, currency, amount, idempotency_key, **terms):
        return self.keyed(idempotency_key, "grant", self.system["funding"], self.user(user_ref), amount, **terms)

    def grant_rewards(self, grants):
        for grant in grants:
            user = self.user(grant["user"])
            require(not user.suspended or grant["idempotency_key"] in self.first_answers, "user_suspended")
        return [self.grant_reward(g["user"], g["currency"], g["amount"], g["idempotency_key"]) for g in grants]

    def spend(self, user_ref, currency, amount, idempotency_key, **terms):
        return self.keyed(idempotency_key, "spend", self.user(user_ref), self.system["redemption"], amount, **terms)

    def transfer(self, from_user, to_user, currency, amount, idempotency_key):
        require(from_user != to_user, "self_transfer")
        return self.keyed(idempotency_key, "transfer", self.user(from_user), self.user(to_user), amount)

    def record_opening_balance(self, user_ref, currency, amount, idempotency_key):
        user = self.user(user_ref)
        require(not user.opening or user.suspended or idempotency_key in self.first_answers, "opening_balance_exists")
        answer = self.keyed(idempotency_key, "opening_balance", self.system["opening"], user, amount)
        user.opening = user.opening if answer["replayed"] else amount
        return answer

    def was_erased(self, name):
        return any(user.erased for user in self.lives[name])

    def import_users(self, users):
        [name] = (row["user"] for row in users)
        if self.was_erased(name):
            return {"added": 0, "erased": 1}
        added = not self.living(name)
        self.upsert_user(name)
        self.user(name).joined_at = LONG_AGO
        return {"added": int(added), "erased": 0}

    def import_balances(self, balances):
        [row] = balances
        if self.was_erased(row["user"]):
            return {"erased": 1}
        user = self.user(row["user"])
        if user.opening:
            require(user.opening == row["amount"], "import_conflict")
            return {"present": 1}
        user.opening = self.post("opening_balance", self.system["opening"], user, row["amount"], forced=True).rest
        return {"added": 1}

    def post_pending(self, id):
        require(id.state == "pending", "not_pending")
        require(not id.void_at or id.void_at > self.now, "pending_expired")
        require(not (id.rest and id.payee.suspended), "user_suspended")
        require(id.kind != "spend" or not id.rest or id.payer.balance >= id.rest, "insufficient_funds")
        self.pending.remove(id)
        id.state, id.posted_at = "posted", self.move(id.payer, id.payee, id.rest)
        self.carry_debt(id.payer if id.kind == "spend" else id.payee)
        return {"state": "posted"}

    def void_pending(self, id):
        require(id.state == "pending", "not_pending")
        require(id.kind in ("grant", "spend"), "not_undoable")
        self.void(id)
        return {"state": "voided"}

    def void(self, t):
        self.pending.remove(t)
        t.state = "voided"

    def undo(self, t, amount, clawback):
        """Without an amount, it is a reversal."""
        require(t.state != "voided" and (amount or t.state != "pending"), "not_undoable")
        require(t.state != "reversed" and (amount or t.rest), "already_reversed")
        require((taken := amount or t.rest) <= t.rest, "refund_too_large")
        answer = {"amount": taken, "state": t.state}
        if t.state == "posted":
            if not clawback:
                self.require_funds(t.payee, taken)
            self.move(t.payee, t.payer, taken)
        t.rest -= taken
        t.state = t.state if amount else "reversed"
        self.carry_debt(t.payee)
        self.carry_debt(t.payer)
        return answer

    def refund(self, id, amount, idempotency_key, clawback):
        require(id.kind in ("grant", "spend"), "not_undoable")
        return self.once(idempotency_key, (id, amount, clawback), lambda: self.undo(id, amount, clawback))

    def reverse_transaction(self, id, idempotency_key, clawback):
        require(id.kind in ("grant", "spend", "transfer"), "not_undoable")
        return self.once(idempotency_key, (id, None, clawback), lambda: self.undo(id, None, clawback))

    def step_pending_postings(self):
        for t in sorted((t for t in self.pending if t.due <= self.now), key=lambda t: t.due):
            blocked = t.rest and t.payee.suspended
            if t.void_at or (blocked and t.payee.erased):
                self.void(t)
            elif blocked:
                t.due = self.now + MINUTE
            else:
                try:
                    self.post_pending(t)
                except Refused:
                    t.failures += 1
                    t.due = self.now + SECOND * 4 ** (t.failures - 1) if t.failures < 5 else NEVER

    def retry_set_aside(self):
        for t in self.pending:
            if t.failures == 5:
                t.due, t.failures = self.now, 0

    def request_correction(self, user_ref, currency, amount, reason, idempotency_key, clawback):
        forced = clawback and amount < 0
        correction = Record(user=self.user(user_ref), amount=amount, forced=forced, version=1)
        return self.once(("correction", idempotency_key), (user_ref, amount, forced), lambda: {"id": correction})

    def reject_correction(self, id, version):
        require(version == id.version, "stale_version")
        require(version == 1, "not_in_review")
        id.version = 2

    def approve_correction(self, id, version):
        require(version == id.version, "stale_version")
        require(version == 1, "not_in_review")
        require(self.is_second_person, "own_correction")
        require(not id.user.erased, "not_in_review")
        payer, payee = (self.system["funding"], id.user)[:: 1 if id.amount > 0 else -1]
        if not id.forced:
            self.require_funds(payer, -id.amount)
        self.post("correction", payer, payee, abs(id.amount), forced=True)
        id.version = 2

    is_second_person = False

    def totals(self):
        """What stands of each kind of transaction, by state."""
        totals = Counter()
        for t in self.transactions:
            if t.state in ("posted", "pending") and t.kind != "carried_debt":
                totals[t.kind, t.state] += t.rest
        return +totals
