"""Draws the calls of a run."""

import random
from collections import Counter, deque
from datetime import UTC, datetime
from itertools import accumulate
from uuid import UUID

from servers import OWNER

from .bystanders import Bystanders
from .ledger import DAY, HOUR, MINUTE, SECOND
from .referrals import VERSIONS
from .run import Run
from .withdrawals import OPEN

ZONES = ("UTC", "Europe/Berlin", "America/Los_Angeles", "Asia/Kolkata", "Pacific/Kiritimati", "Pacific/Pago_Pago")
CLAIMED = ("check-in", "check-in", "check-in", "check-in", "welcome", "weekly", "tap", "tap", "quest")
WEIGHTS = {}


def move(weight):
    def register(method):
        WEIGHTS[method] = weight
        return method

    return register


def simulate(conn, seed, operations):
    """Returns how often each function ended in each way, and how many transactions there were of each kind."""
    moves = Moves(conn, seed)
    methods, weights = list(WEIGHTS), list(accumulate(WEIGHTS.values()))
    try:
        moves.set_up()
        while moves.operations < operations:
            moves.rng.choices(methods, cum_weights=weights)[0](moves)
        moves.compare_everything()
    except Exception as error:
        error.add_note("\n".join([f"Run {seed!r}, operation {moves.operations}, after:", *map(str, moves.trail)]))
        raise
    return moves.outcomes, Counter(t.kind for t in moves.model.transactions)


class Moves(Run):
    def __init__(self, conn, seed):
        self.rng = random.Random(seed)
        self.pick, self.between = self.rng.choice, self.rng.randint
        # Clocks change within days of each.
        super().__init__(conn, datetime(2026, *self.pick([(3, 4), (3, 24), (10, 21)]), self.between(0, 23), tzinfo=UTC))
        self.newest, self.keys = 5, 0
        self.made, self.postings, self.quotes, self.corrections, self.calls = (
            deque(maxlen=n) for n in (60, 25, 4, 4, 6)
        )
        self.bystanders = Bystanders(self)
        self.steps = [name for (name,) in conn.execute("select name from earnest.steps order by 1")]
        conn.execute("select setval('tests.secrets', %s)", [self.between(1, 10**15)])

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self):
        """One of the latest few, so that each has a busy life and there are always new users."""
        return f"u{self.newest - self.between(0, 5)}"

    def key(self):
        self.keys += 1
        return f"k{self.keys}"

    def wait(self):
        return self.pick([None, None, HOUR, 30 * HOUR])

    def keyed(self, function, /, **arguments):
        arguments.setdefault("idempotency_key", self.key())
        self.made.append((function, arguments))
        return self.noted(function, arguments)

    def noted(self, function, arguments):
        answer = self.call(function, **arguments)
        if isinstance(answer, dict) and hasattr(answer.get("id"), "kind") and not answer["replayed"]:
            self.postings.append(answer["id"])
        return answer

    def set_up(self):
        self.send("create_currency", code="PTS", decimals=0)
        bonuses = [{"days": days, "amount": 10 * days, "freezes": 1} for days in (2, 3, 5)]
        for task, terms in {
            "welcome": {},
            "quest": {"requires": ("welcome",), "max_completions": self.between(2, 30)},
            "check-in": {"repeats": "daily", "streak_bonuses": bonuses, "budget": self.between(500, 9000)},
            "weekly": {"repeats": "weekly"},
            "tap": {"repeats": "unlimited", "cooldown": 2 * HOUR, "budget": self.between(200, 9000)},
            "walk": {"repeats": "daily", "arrival_kind": "steps", "min_total": 10, "late_days": self.between(1, 3)},
        }.items():
            self.call(
                "create_task", task=task, currency="PTS", amount=self.between(9, 40), pending_for=self.wait(), **terms
            )
        condition = self.pick(["joining", "back_end", "earnings"])
        self.call(
            "set_referral_policy",
            currency="PTS",
            referrer_amount=25,
            referee_amount=10,
            activates_on=condition,
            min_earned=40 if condition == "earnings" else None,
            commission_percents=(30, 15, 5),
            pending_for=self.wait(),
            budget=self.between(200, 4000),
            max_per_hour=self.between(1, 2),
        )
        self.call(
            "set_withdrawal_policy",
            currency="PTS",
            min_amount=10,
            daily_limit=120,
            auto_approve_below=35,
            **self.fees(),
        )
        self.call(
            "create_leaderboard",
            board="top",
            metric="earned",
            currency="PTS",
            period=self.pick(["daily", "daily", "weekly"]),
            prizes=(30, 20, 10),
            refresh_every=DAY,
        )
        self.new_box()
        self.bystanders.set_up()
        for _ in range(12):
            self.arrive()

    @move(0.5)
    def look(self):
        self.compare_balances()

    @move(6)
    def jump(self):
        span = self.pick([10 * SECOND, MINUTE, 20 * MINUTE, 5 * HOUR, 14 * HOUR]) if self.chance(0.98) else 4 * DAY
        seconds = self.between(1, span // SECOND)
        now = self.model.now + seconds * SECOND * (-1 if self.chance(0.15) else 1)
        self.set_clock(now.replace(minute=0, second=0) if span > HOUR and self.chance(0.3) else now)

    @move(8)
    def retry(self):
        if self.made:
            self.noted(*self.pick(self.made))

    @move(3)
    def retry_with_a_change(self):
        if self.made:
            function, arguments = self.pick(self.made)
            others = {"amount": [3, 7], "freezes": [1, 2], "user_ref": [self.name()], "to_user": [self.name()]}
            others |= {"box": list(self.model.boxes), "quote_id": self.quotes, "id": self.postings}
            others |= {"task": CLAIMED} if function == "claim_task" else {}
            if changeable := [name for name in arguments if others.get(name)]:
                name = self.pick(changeable)
                self.noted(function, arguments | {name: self.pick(others[name])})

    @move(2.5)
    def arrive(self):
        self.newest += self.chance(0.15)
        name = self.name()
        telegram_id = 1000 + int(name[1:]) if self.chance(0.7) else None
        self.call("upsert_user", user_ref=name, timezone=self.pick([*ZONES, *[None] * 9]), telegram_id=telegram_id)

    @move(2)
    def change_standing(self):
        function = self.pick(["suspend_user", "erase_user", *["unsuspend_user"] * 6, "set_preferences"])
        zone = {"timezone": self.pick(ZONES)} if function == "set_preferences" else {}
        self.call(function, user_ref=self.name(), **zone)

    @move(14)
    def post(self):
        at = self.model.now + self.between(-60, 40000) * SECOND
        terms = self.pick([{}, {}, {}, {}, {"pending": True}, {"post_at": at}, {"void_at": at}])
        function, most = self.pick([("grant_reward", 40), ("spend", 120)])
        self.keyed(function, user_ref=self.name(), currency="PTS", amount=self.between(1, most), **terms)

    @move(4)
    def transfer(self):
        self.keyed("transfer", from_user=self.name(), to_user=self.name(), currency="PTS", amount=self.between(1, 150))

    @move(0.7)
    def grant_many(self):
        grants = [{"user": self.name(), "currency": "PTS", "amount": n, "idempotency_key": self.key()} for n in (1, 2)]
        self.made.append(("grant_rewards", {"grants": grants}))
        self.noted(*self.made[-1])

    @move(4)
    def settle(self):
        if known := [t for t in self.model.pending if t.id] if self.chance(0.6) else self.postings:
            self.call(self.pick(["post_pending", "void_pending"]), id=self.pick(known))

    @move(8)
    def undo(self):
        if self.postings:
            t, clawback = self.pick(self.postings), self.chance(0.5)
            t = self.pick([t for t in self.model.transactions[-200:] if t.id] or [t]) if self.chance(0.2) else t
            match self.between(1, 5):
                case 1 | 2:
                    self.keyed("refund", id=t, amount=self.pick([self.between(1, 20), t.rest or 1]), clawback=clawback)
                case 3 | 4:
                    self.keyed("reverse_transaction", id=t, clawback=clawback)
                case 5:
                    self.call("claw_back", id=t)

    @move(13)
    def claim(self):
        self.keyed("claim_task", user_ref=self.name(), task=self.pick(CLAIMED))

    @move(0.5)
    def freeze(self):
        self.keyed("grant_streak_freezes", user_ref=self.name(), task="check-in", freezes=self.pick([1, 1, 2, 2, 29]))

    @move(0.5)
    def edit_task(self):
        function = self.pick(["pause_task", "update_task", *["resume_task"] * 5])
        amount = {"amount": self.between(9, 40)} if function == "update_task" else {}
        self.call(function, task=self.pick(list(self.model.tasks)), **amount)

    @move(5)
    def report_samples(self):
        name, day = self.name(), self.model.now.toordinal()
        refs = [f"{day}-{n}" for n in self.rng.sample(range(8), self.between(1, 2))]
        if self.chance(0.1):
            self.call("retract_sample", user_ref=name, kind="steps", ref=refs[0])
            return
        ago = self.rng.sample([-1500, -200, -4, 0, 1, 60, 300, 700, 1400, 2500, 4000], len(refs))
        samples = [
            {"user": name, "kind": "steps", "ref": ref, "value": self.between(0, 12)}
            | {"occurred_at": self.model.now - minutes * MINUTE}
            for ref, minutes in zip(refs, ago, strict=True)
        ]
        self.made.append(("record_arrivals", {"samples": samples}))
        self.noted(*self.made[-1])

    @move(0.15)
    def new_box(self):
        if self.model.boxes and self.chance(0.2):
            self.call("close_box", box=self.pick(list(self.model.boxes)[-2:]))
            return
        prizes = [{"amount": 50, "weight": 2, "stock": 2}, {"amount": 9, "weight": 5}, {"amount": 0, "weight": 2}]
        terms = {"cooldown": 6 * HOUR, "budget": self.between(20, 300), "pending_for": self.wait()}
        self.call("create_box", box=self.key(), currency="PTS", prizes=prizes[: self.between(2, 3)], **terms)

    @move(4)
    def open_box(self):
        boxes = list(self.model.boxes)
        self.keyed("open_box", user_ref=self.name(), box=boxes[-1] if self.chance(0.9) else self.pick(boxes))

    @move(1.5)
    def refer(self):
        referrer = self.name()
        if self.chance(0.1):
            self.call("rotate_referral_code", user_ref=referrer)
        self.call("referral_code", user_ref=referrer)
        if code := self.model.codes.get(self.model.living(referrer)):
            self.call("attach_referral", user_ref=self.name(), code=code)

    @move(1)
    def review_referral(self):
        for referral in self.rng.sample(latest := list(self.model.referrals.values())[-6:], min(1, len(latest))):
            if not referral.referee.erased and (not referral.id or self.chance(0.4)):
                self.call("activate_referral", user_ref=referral.referee.name)
            elif referral.id:
                function = "reject_referral" if self.chance(0.15) else "approve_referral"
                self.call(function, id=referral, version=VERSIONS[referral.status] + self.chance(0.1))

    def fees(self):
        provider = self.pick(["manual", "crypto_pay", "crypto_pay"])
        return {"fee": self.between(1, 3), "fee_percent": 10, "provider": provider, "asset": "USDT", "rate": 2}

    @move(0.15)
    def change_fees(self):
        self.call("set_withdrawal_policy", currency="PTS", **self.fees())

    @move(2.5)
    def withdraw(self):
        if quote := self.call("quote_withdrawal", user_ref=self.name(), currency="PTS", amount=self.between(5, 70)):
            self.quotes.append(quote["id"])
        if self.quotes:
            quote = self.quotes[-1] if self.chance(0.8) else self.pick(self.quotes)
            # The clean-up deletes a quote a day after it has expired, even if the clock then goes back.
            if self.conn.execute("select from earnest_private.withdrawal_quotes where id = %s", [quote.id]).rowcount:
                self.keyed("request_withdrawal", user_ref=quote.user.name, quote_id=quote)

    @move(2.5)
    def review_withdrawal(self):
        if not (latest := self.model.withdrawals[-5:]):
            return
        w = self.pick([w for w in self.model.withdrawals if w.status in OPEN and self.chance(0.7)] or latest)
        [(w.version,)] = self.conn.execute("select version from earnest.get_withdrawal(%s)", [w.id])
        seen = {"id": w, "version": w.version + self.chance(0.1)}
        match self.between(1, 10):
            case 1:
                self.call("cancel_withdrawal", id=w)
            case 2:
                self.call("reject_withdrawal", **seen)
            case 3:
                self.call("review_withdrawals", reviews=[seen | {"decision": self.pick(["approve", "reject"])}])
            case 4 | 5:
                self.call("mark_payout", **seen, paid=self.chance(0.5))
            case 6 if w.status != "pending":
                self.call("record_payout_report", provider=w.provider, report=self.news() | {"id": w})
            case 6:
                self.call("check_payouts", payouts=[{"id": w}], provider=w.provider)
            case _:
                self.call("approve_withdrawal", **seen)

    def news(self):
        return {"status": self.pick(["paid", "paid", "not_paid"]), "event_id": self.key()}

    @move(0.5)
    def pay_by_hand(self):
        if self.model.batches and self.chance(0.5):
            self.call("mark_payout_batch", batch=len(self.model.batches), paid=self.chance(0.7))
        else:
            self.call("create_payout_batch", currency="PTS")

    @move(1.5)
    def call_provider(self):
        while True:
            token = UUID(int=self.rng.getrandbits(128))
            self.call("claim_payout", provider="crypto_pay", token=token)
            if not (claimed := self.model.answer):
                break
            self.calls.extend((token, w, claimed["look_up"]) for w in self.model.withdrawals if w.token == token)
        for token, w, look_up in list(self.calls):
            if self.chance(0.7 if w.token == token else 0.03):
                endings = ["absent", "absent"] if look_up else ["refused", "refused", "unsent", "halted"]
                outcome = self.pick(["reported", "unknown", *endings])
                report = self.news() if outcome == "reported" else None
                self.call("settle_payout", token=token, id=w, outcome=outcome, report=report)
                if outcome == "halted":
                    self.send("resume_payouts", provider="crypto_pay")

    @move(1.2)
    def correct(self):
        if not self.corrections or self.chance(0.4):
            terms = {"amount": self.pick([-200, -30, 15]), "reason": "a mistake", "clawback": self.chance(0.5)}
            if answer := self.keyed("request_correction", user_ref=self.name(), currency="PTS", **terms):
                self.corrections.append(answer["id"])
            return
        self.model.is_second_person = self.chance(0.8)
        self.conn.execute(f"set session authorization {OWNER if self.model.is_second_person else 'default'}")
        function = self.pick(["approve_correction", "approve_correction", "reject_correction"])
        self.call(function, id=self.pick(self.corrections), version=1 + self.chance(0.1))
        self.conn.execute("reset session authorization")

    @move(1.2)
    def move_in(self):
        name, amount = self.name(), self.pick([50, 80])
        user = self.model.living(name)
        match self.between(1, 8):
            case 1:
                self.call("import_users", users=[{"user": name}])
            case 2 | 3:
                self.call("import_balances", balances=[{"user": name, "currency": "PTS", "amount": amount}])
            case 4:
                self.keyed("record_opening_balance", user_ref=name, currency="PTS", amount=amount)
            case 5:
                self.call("import_completions", completions=[{"user": name, "task": "welcome"}])
            case 6:
                self.call("import_referrals", referrals=[{"referee": name, "referrer": self.name()}])
            case _ if user and user.selves == [user] and not user.old_zone:
                if not self.model.history(user, self.model.tasks["check-in"]):
                    streak = {"current": self.between(1, 4), "last_day": user.day(self.model.now) - DAY}
                    self.call("import_streaks", streaks=[{"user": name, "task": "check-in"} | streak])

    @move(5)
    def work(self):
        self.step(self.pick(["arrivals", "pending-postings", "referrals"] * 4 + ["leaderboards", "balance-snapshots"]))

    @move(0.6)
    def tidy(self):
        self.step(self.pick(self.steps))
        if self.chance(0.2):
            self.call("retry_set_aside")

    @move(1.5)
    def meddle(self):
        self.bystanders.act()
