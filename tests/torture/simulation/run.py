"""One run: makes each call in the database and in the model, and compares the two."""

import json
from collections import Counter, deque
from datetime import timedelta

from psycopg.pq import DiagnosticField, ExecStatus

from .ledger import Record, Refused
from .withdrawals import Model

PUBLIC_WRITES = """
    select p.proname, coalesce(p.proargnames[:p.pronargs], '{}'), p.proargtypes::regtype[]::text[]
    from pg_proc p where p.pronamespace = 'earnest'::regnamespace and p.provolatile = 'v'
"""

# Else a box's draws, and all that follows from them, would differ when a seed is repeated.
REPEATABLE_SECRETS = """
    create sequence tests.secrets;
    grant usage on tests.secrets to public;
    create or replace function earnest_private.random_secret() returns text language sql
    as $$ select encode(sha256(int8send(nextval('tests.secrets'))), 'hex') $$;
"""


def as_text(value):
    if isinstance(value, list | dict):
        return json.dumps(value, default=as_text)
    if isinstance(value, tuple):
        return "{" + ",".join(map(str, value)) + "}"
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} seconds"
    return value.id if isinstance(value, Record) else str(value)


class Run:
    def __init__(self, conn, now):
        self.conn, self.model = conn, Model(now)
        self.types = {name: dict(zip(*arguments, strict=True)) for name, *arguments in conn.execute(PUBLIC_WRITES)}
        self.statements = {}
        self.outcomes, self.operations, self.trail = Counter(), 0, deque(maxlen=12)
        conn.execute("set log_min_messages = fatal; set synchronous_commit = off")
        self.set_clock(now)

    def set_clock(self, now):
        self.model.now = now
        self.trail.append(("set_clock", str(now)))
        self.conn.execute("select tests.set_clock(%s)", [now])

    def send(self, function, /, **arguments):
        """Calls the database alone. Returns the rows and the refusal, which must be one of the catalogue."""
        shape, pg = (function, *arguments), self.conn.pgconn
        if shape not in self.statements:
            self.statements[shape] = b"call_%d" % len(self.statements)
            named = (f'"{name}" => ${n}::{self.types[function][name]}' for n, name in enumerate(arguments, 1))
            sql = f"select to_json(r) from earnest.{function}({', '.join(named)}) r"
            prepared = pg.prepare(self.statements[shape], sql.encode())
            assert prepared.status == ExecStatus.COMMAND_OK, prepared.error_message
        values = [None if value is None else as_text(value).encode() for value in arguments.values()]
        self.trail.append((function, arguments))
        self.operations += 1
        result = pg.exec_prepared(self.statements[shape], values)
        if result.status == ExecStatus.TUPLES_OK:
            self.outcomes[function, None] += 1
            return [json.loads(result.get_value(n, 0) or "null") for n in range(result.ntuples)], None
        assert result.error_field(DiagnosticField.SQLSTATE).startswith(b"EA"), result.error_message.decode()
        refusal = result.error_field(DiagnosticField.MESSAGE_PRIMARY).decode().partition(":")[0]
        self.outcomes[function, refusal] += 1
        return [], refusal

    def call(self, function, /, **arguments):
        """Returns what the model has predicted, or None after a refusal."""
        rows, refusal = self.send(function, **arguments)
        self.model.answer = rows[0] if rows else None
        try:
            expected, expected_refusal = getattr(self.model, function)(**arguments), None
        except Refused as error:
            expected, [expected_refusal] = None, error.args
        assert refusal == expected_refusal, f"{function} gave {refusal or rows}, the model {expected_refusal}"
        if not isinstance(expected, dict | list):
            assert expected is None or rows == [expected], f"{function} gave {rows}, the model {expected}"
        else:
            for row, fields in zip(rows, expected if isinstance(expected, list) else [expected], strict=True):
                for name, value in fields.items():
                    if isinstance(value, Record):
                        value.id = value.id or row[name]
                        value = value.id
                    assert row[name] == value, f"{function} gave {row}, the model {name} = {value}"
        return expected

    def step(self, name):
        """Runs a step of the worker until it has nothing left."""
        while self.send("run_step", name=name) != ([0], None):
            pass
        if predict := getattr(self.model, "step_" + name.replace("-", "_"), None):
            predict()

    def agree(self, what, query, expected):
        found = {tuple(row[:-1]): row[-1] for row in self.conn.execute(query)}
        differing = {k: (found.get(k), expected.get(k)) for k in found | expected if found.get(k) != expected.get(k)}
        assert not differing, f"{what} differ, as (database, model): {differing}"

    def compare_balances(self):
        wallets = {}
        for user in filter(None, map(self.model.living, list(self.model.lives))):
            incoming = sum(t.rest for t in self.model.pending if t.payee is user)
            if any(wallet := [user.balance, user.balance - self.model.spendable(user), incoming]):
                wallets[user.name,] = wallet
        self.agree(
            "wallets",
            """select user_ref, array[balance, pending_spends, pending_grants] from earnest.wallet_user_balances
            where currency = 'PTS' and (balance, pending_spends, pending_grants) <> (0, 0, 0)""",
            wallets,
        )
        self.agree(
            "system balances",
            "select * from earnest.system_balances('PTS')",
            {(name,): account.balance for name, account in self.model.system.items()},
        )

    def compare_everything(self):
        model = self.model
        self.compare_balances()
        self.agree(
            "totals",
            """select kind, state, sum(amount - refunded) from earnest.transactions
            where currency = 'PTS' and state in ('posted', 'pending') and amount > refunded
                and kind not in ('refund', 'reversal', 'carried_debt') group by 1, 2""",
            dict(model.totals()),
        )
        self.agree(
            "withdrawals",
            "select id::text, status from earnest.withdrawals where currency = 'PTS'",
            {(w.id,): w.status for w in model.withdrawals},
        )
        self.agree(
            "referrals",
            "select status, count(*) from earnest.referrals group by 1",
            dict(Counter((referral.status,) for referral in model.referrals.values())),
        )
        self.agree("reconcile()", "select problem, subject, detail from earnest.reconcile()", {})
        self.agree("failed jobs", "select job, last_error from earnest_private.job_runs where failures > 0", {})
