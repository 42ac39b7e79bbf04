"""Random calls, answered alike by the database and by a model that keeps only a list of transactions."""

import random
from dataclasses import dataclass

import pytest

from races import attempt

USERS = ("ann", "bob", "cy")


class RefusedError(Exception):
    pass


def require(condition, refusal):
    if not condition:
        raise RefusedError(refusal)


@dataclass
class Transaction:
    kind: str
    payer: str
    payee: str
    rest: int
    """The amount, less what has been taken back."""
    state: str
    id: object = None


class Model:
    def __init__(self):
        self.transactions = []

    def total(self, state, **side):
        [(role, account)] = side.items()
        return sum(t.rest for t in self.transactions if t.state == state and getattr(t, role) == account)

    def balance(self, account):
        return self.total("posted", payee=account) - self.total("posted", payer=account)

    def spendable(self, user):
        return max(0, self.balance(user) - self.total("pending", payer=user))

    def require_funds(self, account, amount):
        require(account not in USERS or self.spendable(account) >= amount, "insufficient_funds")

    def move(self, kind, payer, payee, amount, pending=False):
        require(payer != payee, "self_transfer")
        self.require_funds(payer, amount)
        self.transactions.append(Transaction(kind, payer, payee, amount, "pending" if pending else "posted"))

    def settle(self, t, state):
        require(t.state == "pending", "not_pending")
        if state == "posted" and t.kind == "spend" and t.rest:
            require(self.balance(t.payer) >= t.rest, "insufficient_funds")
        t.state = state

    def refund(self, t, amount, clawback):
        require(t.kind != "transfer" and t.state != "voided", "not_undoable")
        require(t.state != "reversed", "already_reversed")
        require(amount <= t.rest, "refund_too_large")
        if t.state == "posted" and not clawback:
            self.require_funds(t.payee, amount)
        t.rest -= amount

    def reverse(self, t, clawback):
        require(t.state in ("posted", "reversed"), "not_undoable")
        require(t.rest, "already_reversed")
        if not clawback:
            self.require_funds(t.payee, t.rest)
        t.rest, t.state = 0, "reversed"


def draw_call(rng, model, key):
    """The same call twice: in SQL, then as a method of the model and its arguments."""
    user, other, amount = rng.choice(USERS), rng.choice(USERS), rng.randint(1, 6)
    pending, clawback = rng.random() < 0.4, rng.random() < 0.4
    terms = f"'pts', {amount}, '{key}'"
    calls = [
        (f"grant_reward('{user}', {terms}, {pending})", model.move, "grant", "funding", user, amount, pending),
        (f"spend('{user}', {terms}, {pending})", model.move, "spend", user, "redemption", amount, pending),
        (f"transfer('{user}', '{other}', {terms})", model.move, "transfer", user, other, amount),
    ]
    if model.transactions:
        t = rng.choice(model.transactions[-6:])
        calls += [
            (f"post_pending('{t.id}')", model.settle, t, "posted"),
            (f"void_pending('{t.id}')", model.settle, t, "voided"),
            (f"refund('{t.id}', {amount}, '{key}', {clawback})", model.refund, t, amount, clawback),
            (f"reverse_transaction('{t.id}', '{key}', {clawback})", model.reverse, t, clawback),
        ]
    return rng.choice(calls)


@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_agrees_with_a_model_after_every_call(db, seed):
    rng, model, first_answers, refusals = random.Random(seed), Model(), {}, set()
    db.execute("set search_path = earnest")
    db.execute("select create_currency('pts', 0)")
    db.execute("select upsert_user(name) from unnest(%s::text[]) name", [list(USERS)])

    for key in range(300):
        call, method, *arguments = draw_call(rng, model, key)
        outcome = attempt(db, f"select * from {call}")
        refusal = None
        try:
            method(*arguments)
        except RefusedError as error:
            [refusal] = error.args
            refusals.add(refusal)
        assert outcome.error == refusal, call
        if not refusal and method == model.move:
            model.transactions[-1].id = outcome.rows[0].id
        if not refusal and method != model.settle:
            first_answers[call] = outcome.rows[0]

        db.execute("select run_step('balance-snapshots')")
        wallets = db.execute(
            "select u, balance, spendable, pending_grants from unnest(%s::text[]) u, balances(u)", [list(USERS)]
        )
        assert wallets.fetchall() == [
            (u, model.balance(u), model.spendable(u), model.total("pending", payee=u)) for u in USERS
        ], call
        for account, balance in db.execute("select * from system_balances('pts')"):
            assert balance == model.balance(account), call

    for call, answer in first_answers.items():
        assert attempt(db, f"select * from {call}").rows == [answer._replace(replayed=True)], call
    assert db.execute("select * from reconcile()").fetchall() == []
    assert len(refusals) == 6, "the run was too short to meet every refusal"
