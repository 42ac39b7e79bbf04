"""Random postings of every kind, reported alike by the database and by a model that never reads the ledger."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from psycopg.rows import dict_row

from api import unique, value
from installation import problems
from races import attempt

USERS, CURRENCIES, REASONS = ("ann", "bob", "cy"), ("GEM", "PTS"), (None, "order", "promo")
SIGNS = {"imported": 1, "issued": 1, "taken_back": -1, "spent": -1, "refunded": 1, "transferred": 1, "withdrawals": -1}
UNDONE_AS = {"issued": "taken_back", "spent": "refunded"}
FEE = 1


@dataclass
class Move:
    """One side of a posting. `amount` is as the report's column shows it."""

    user: str
    currency: str
    reason: str | None
    column: str
    amount: int
    created: datetime
    posted: datetime | None
    voided: datetime | None = None


class Programme:
    def __init__(self, db, seed):
        self.db, self.random = db, random.Random(seed)
        self.now = datetime(2026, 10, 21, tzinfo=UTC)
        self.moves, self.payouts, self.withdrawals, self.rewards = [], [], [], []
        self.direct = {}
        """The moves of each grant or spend and of its refunds, by its id."""

    def call(self, function, *arguments, **named):
        """The row, or None if it is refused: the simulation judges refusals."""
        places = ", ".join(["%s"] * len(arguments) + [f"{name} => %s" for name in named])
        cursor = self.db.cursor(row_factory=dict_row)
        query = f"select * from {function}({places})"
        outcome = attempt(self.db, lambda _: cursor.execute(query, [*arguments, *named.values()]).fetchone())
        assert not outcome.error or outcome.error.islower(), outcome.message
        return outcome.rows or None

    def add(self, user, currency, reason, column, amount, pending=False):
        self.moves.append(Move(user, currency, reason, column, amount, self.now, None if pending else self.now))
        return self.moves[-1]

    def step(self):
        self.now += timedelta(minutes=self.random.choice([0, 1, 30, 240]))
        self.db.execute("select tests.set_clock(%s)", [self.now])
        pick = self.random.choice
        actions = [self.post] * 4 + [self.settle, self.undo] * 2 + [self.transfer, self.bring, self.earn] * 2
        actions += [self.take_back, self.withdraw, self.end_withdrawal, self.correct]
        pick(actions)(pick(USERS), pick(CURRENCIES), self.random.randint(2, 40), pick(REASONS))

    def post(self, user, currency, amount, reason):
        function, column = self.random.choice([("grant_reward", "issued"), ("spend", "spent")])
        pending = self.random.random() < 0.5
        if row := self.call(function, user, currency, amount, unique(), pending=pending, reason=reason):
            self.direct[row["id"]] = [self.add(user, currency, reason, column, amount, pending)]

    def settle(self, *_):
        if waiting := [id for id, moves in self.direct.items() if not (moves[0].posted or moves[0].voided)]:
            id, (function, field) = (
                self.random.choice(waiting),
                self.random.choice(
                    [("post_pending", "posted"), ("post_pending", "posted"), ("void_pending", "voided")]
                ),
            )
            if self.call(function, id):
                for move in self.direct[id]:
                    setattr(move, field, self.now)

    def undo(self, _user, _currency, amount, reason):
        if not self.direct:
            return
        id = self.random.choice(list(self.direct)[-8:])
        first, *refunds = self.direct[id]
        if self.random.random() < 0.7:
            amount = amount // 4 + 1
            row = self.call("refund", id, amount, unique(), clawback=True, reason=reason)
        else:
            amount = first.amount - sum(refund.amount for refund in refunds)
            row = self.call("reverse_transaction", id, unique(), clawback=True, reason=reason)
        if row:
            column, reason = UNDONE_AS[first.column], reason or first.reason
            self.direct[id].append(self.add(first.user, first.currency, reason, column, amount, not first.posted))

    def transfer(self, user, currency, amount, reason):
        other = USERS[USERS.index(user) - 1]
        if self.call("transfer", user, other, currency, amount, unique(), reason=reason):
            self.add(user, currency, reason, "transferred", -amount)
            self.add(other, currency, reason, "transferred", amount)

    def bring(self, user, currency, amount, reason):
        if self.call("record_opening_balance", user, currency, amount, unique(), reason=reason):
            self.add(user, currency, reason, "imported", amount)

    def earn(self, user, *_):
        if self.random.random() < 0.7:
            row = self.call("claim_task", user, "visit", unique())
            moves = [self.add(user, "PTS", "visit", "issued", 20)]
        elif row := self.call("open_box", user, "chest", unique()):
            moves = [self.add(user, "PTS", "chest", "issued", 10)]
        else:
            return
        self.db.execute("select tests.drain('referrals')")
        if user == "bob":
            moves.append(self.add("ann", "PTS", None, "issued", moves[0].amount // 10))
        self.rewards.append((row["id"], moves))

    def take_back(self, *_):
        if self.rewards:
            id, moves = self.rewards.pop(self.random.randrange(len(self.rewards)))
            self.call("claw_back", id)
            for move in moves:
                self.add(move.user, move.currency, move.reason, "taken_back", move.amount)

    def correct(self, user, currency, amount, _reason):
        amount *= self.random.choice([1, -1])
        row = self.call("request_correction", user, currency, amount, "a typo", unique(), clawback=True)
        self.db.execute("set session authorization earnest_admin")
        assert self.call("approve_correction", row["id"], 1)
        self.db.execute("reset session authorization")
        self.add(user, currency, None, "issued" if amount > 0 else "taken_back", abs(amount))

    def withdraw(self, user, currency, amount, _reason):
        if row := self.call("tests.ask_to_withdraw", user, amount, currency):
            self.withdrawals.append((row["ask_to_withdraw"], self.add(user, currency, None, "withdrawals", amount)))

    def end_withdrawal(self, *_):
        if not self.withdrawals:
            return
        id, hold = self.withdrawals.pop(0)
        if self.random.random() < 0.6 and self.call("tests.send_by_hand", id):
            if self.call("mark_payout", id, self.call("get_withdrawal", id)["version"], True):
                self.payouts.append((hold.currency, self.now, hold.amount))
        elif self.call("cancel_withdrawal", id):
            self.add(hold.user, hold.currency, None, "withdrawals", -hold.amount)

    def expected_report(self, zone, first, last, currency, per):
        def day(time):
            return time.astimezone(zone).date()

        lines = defaultdict(Counter)
        for move in self.moves:
            if move.currency != currency or day(move.created) > last:
                continue
            line, change = lines[getattr(move, per)], move.amount * SIGNS[move.column]
            if move.posted and day(move.posted) <= last:
                line.update({"opening": change} if day(move.posted) < first else {move.column: move.amount})
                line["closing"] += change
            elif not (move.voided and day(move.voided) <= last):
                is_grant = move.column in ("issued", "taken_back")
                line.update({"pending_grants": change} if is_grant else {"pending_spends": -change})
        return {key: figures(line) for key, line in lines.items() if figures(line)}

    def report(self, first, last, currency, per):
        query = "select * from earnest.period_report(%s, %s, %s, %s, %s, 2)"
        lines, cursor = [], None
        while (
            page := self.db.cursor(row_factory=dict_row).execute(query, [first, last, currency, per, cursor]).fetchall()
        ):
            lines += page
            cursor = page[-1]["cursor"]
        keys = [line["user_ref" if per == "user" else per] for line in lines]
        assert len(set(keys)) == len(keys)
        return {key: figures(line) for key, line in zip(keys, lines, strict=True) if figures(line)}


def figures(line):
    return {
        name: line[name] for name in ("opening", *SIGNS, "closing", "pending_grants", "pending_spends") if line[name]
    }


@pytest.mark.parametrize(("seed", "zone"), [(1, "Europe/Berlin"), (2, "Pacific/Kiritimati")])
def test_the_reports_and_the_rollups_agree_with_the_model(db, seed, zone):
    programme = Programme(db, seed)
    db.execute("select tests.set_clock(%s)", [programme.now])
    db.execute(f"""
        set search_path = earnest;
        select create_currency(c, 0), set_withdrawal_policy(c, fee => {FEE}) from unnest('{{GEM, PTS}}'::text[]) c;
        select create_task('visit', 'PTS', 20, 'unlimited'), upsert_user('cy');
        select create_box('chest', 'PTS', '[{{"amount": 10, "weight": 1}}]', '1 hour');
        select set_referral_policy('PTS', referrer_amount => 3, activates_on => 'joining',
            commission_percents => '{{10}}');
        select tests.refer_in_turn('ann', 'bob'), tests.drain('referrals');
    """)
    programme.add("ann", "PTS", None, "issued", 3)
    start, in_force = programme.now.date(), ZoneInfo("UTC")

    # No worker runs in the first round, and each other ends with postings that it has not seen.
    for round in range(5):
        for step in range(60):
            programme.step()
            if round and step == 40:
                db.execute("select tests.roll_up()")
        if round == 2:
            db.execute("select configure(reporting_zone => %s)", [zone])
            in_force = ZoneInfo(zone)
        days = (programme.now.date() - start).days
        for currency in CURRENCIES * 2:
            first, last = sorted(start + timedelta(programme.random.randint(0, days + 1)) for _ in range(2))
            for per in ("currency", "reason", "user"):
                expected = programme.expected_report(in_force, first, last, currency, per)
                assert programme.report(first, last, currency, per) == expected, (round, first, last, currency, per)

    db.execute("select tests.roll_up()")
    for row in db.cursor(row_factory=dict_row).execute("select * from daily_money"):
        date, currency = row["date"], row["currency"]
        line = Counter(programme.expected_report(in_force, date, date, currency, "currency").get(currency))
        ever = Counter(programme.expected_report(in_force, start, date, currency, "currency").get(currency))
        paid = [(at.astimezone(in_force).date(), amount) for code, at, amount in programme.payouts if code == currency]
        today = [amount for day, amount in paid if day == date]
        held = ever["withdrawals"] - sum(amount for day, amount in paid if day <= date)
        expected = {name: line[name] for name in ("imported", "issued", "taken_back", "spent", "refunded")} | {
            "withdrawn": sum(today) - FEE * len(today),
            "fees": FEE * len(today),
            "balances": line["closing"],
            "owed": line["closing"] + held,
        }
        assert {name: row[name] for name in expected} == expected, (date, currency)

    assert value(db, "select count(distinct movement) from daily_movements") == 10
    assert problems(db) == []
    rollups = value(db, "select tests.all_rollups()")
    db.execute("select rerun_rollups()")
    assert value(db, "select tests.all_rollups()") == rollups
