"""What must hold once a run of traffic has ended, whatever went wrong during it."""

import time
from collections import Counter, defaultdict
from decimal import Decimal

import psycopg
from psycopg.rows import namedtuple_row
from traffic import GUESTS, REGULARS, telegram_id

from api import value
from installation import problems, skip_ahead

_KINDS = {
    "grant_reward": "grant",
    "grant_rewards": "grant",
    "spend": "spend",
    "transfer": "transfer",
    "reverse_transaction": "reversal",
    "claim_task": "task_reward",
    "open_box": "box_prize",
}
_FAIR_REFUSALS = {"insufficient_funds", "unknown_user", "self_transfer", "no_telegram_id", "unknown_referral_code"}
_FAIR_REFUSALS |= {"wrong_withdrawal_status", "box_cooling_down"}
# The commissions of a referral that is held are due at infinity: they wait for its review.
_UNFINISHED = """
    select lane || ' ' || status from earnest.outbox where status in ('pending', 'sending')
    union all select 'withdrawal ' || status from earnest.withdrawals where finished_at is null
    union all select 'queue ' || queue from earnest_private.queue_rows where available_at < 'infinity'
    union all select 'referral' from earnest.referrals where status = 'pending' and referee is not null
"""


def check(url, traffic, outside, skip_leases):
    """Waits for the workers to finish, and says what they did. `skip_leases` moves the clock instead of waiting."""
    with psycopg.connect(url, autocommit=True, row_factory=namedtuple_row) as conn:
        _wait_for_the_workers(conn, skip_leases)
        assert [write for write in traffic.writes if write.refusal not in (None, *_FAIR_REFUSALS)] == []
        _check_postings(conn, traffic.writes)
        _check_other_writes(conn, traffic.writes)
        _check_webhooks(conn, outside.app)
        _check_messages(conn, traffic.writes, outside.telegram)
        _check_payouts(conn, outside.crypto_pay)
        assert problems(conn) == []
        assert conn.execute("select * from earnest.set_aside_rows").fetchall() == []
        alarms = {row.item for row in conn.execute("select * from earnest.status where not ok")}
        assert alarms <= {"dead or unknown", *["earnest_private.clock"] * skip_leases}
        fates = conn.execute(
            "select split_part(lane, ':', 1) || ' ' || status, count(*) from earnest.outbox group by 1"
        )
        return ", ".join(f"{count:,} {fate}" for fate, count in sorted(fates))


def _wait_for_the_workers(conn, skip_leases):
    started, skipped = time.monotonic(), 0
    while unfinished := Counter(what for (what,) in conn.execute(_UNFINISHED)):
        assert time.monotonic() < started + 150, unfinished
        time.sleep(0.25)
        if skip_leases:
            skipped += 8
            skip_ahead(conn, skipped)


def _check_once(writes, made):
    """`made` has the ids that the database holds for these writes. Only a write in doubt explains one more."""
    told = Counter(answer["id"] for write in writes if write.answer for answer in _as_list(write.answer))
    assert [id for id, times in told.items() if times > 1] == [], "two writes were given one answer"
    assert told.keys() - made == set(), "acknowledged and lost"
    in_doubt = sum(len(write.arguments.get("grants", "1")) for write in writes if write.is_in_doubt)
    assert len(made - told.keys()) <= in_doubt, f"made without being asked for: {made - told.keys()}"


def _as_list(answer):
    return answer if isinstance(answer, list) else [answer]


def _check_postings(conn, writes):
    postings = {str(row.id): row for row in conn.execute("select * from earnest.transactions")}
    for kind in set(_KINDS.values()):
        # The task that arrivals complete pays 7.
        made = {id for id, row in postings.items() if row.kind == kind and (kind, row.amount) != ("task_reward", 7)}
        _check_once([write for write in writes if _KINDS.get(write.function) == kind], made)
    for write in writes:
        for answer in _as_list(write.answer) if write.answer and write.function in _KINDS else []:
            assert postings[answer["id"]].amount == Decimal(answer["amount"]), write

    asked = [row for row in postings.values() if row.kind in ("grant", "spend", "transfer")]
    references = Counter(row.reference for row in asked)
    assert [reference for reference, times in references.items() if times > 1] == [], "made twice"
    for write in writes:
        assert write.key not in references or write.answer or write.is_in_doubt, write
        assert len({grant["reference"] in references for grant in write.arguments.get("grants", [])}) < 2, write

    sums = Counter()
    for row in postings.values():
        if row.posted_at:
            sums[row.to_user] += row.amount
            sums[row.from_user] -= row.amount
    for user in REGULARS:
        assert value(conn, "select earnest.balance(%s, 'PTS')", user) == sums[user] >= 0


def _of(writes, function):
    return [write for write in writes if write.function == function]


def _check_other_writes(conn, writes):
    withdrawals = {str(id): status for id, status in conn.execute("select id, status from earnest.withdrawals")}
    _check_once(_of(writes, "request_withdrawal"), set(withdrawals))
    assert all(
        withdrawals[write.answer["id"]] == "cancelled" for write in _of(writes, "cancel_withdrawal") if write.answer
    )
    _check_once(_of(writes, "attach_referral"), {str(id) for (id,) in conn.execute("select id from earnest.referrals")})
    bonuses = "select to_user from earnest.transactions where kind = 'referral_bonus' and amount = 5"
    active = "select referee from earnest.referrals where status = 'active'"
    assert sorted(conn.execute(bonuses)) == sorted(conn.execute(active))

    samples = Counter(ref for (ref,) in conn.execute("select ref from earnest.samples"))
    for write in _of(writes, "record_arrivals"):
        stored = {samples[sample["ref"]] for sample in write.arguments["samples"] if sample["user"] not in GUESTS}
        assert stored <= {1} or (stored == {0} and not write.answer), write
    walked = "select user_ref from earnest.samples group by user_ref, local_date having sum(value) >= 3"
    paid = "select to_user from earnest.transactions where kind = 'task_reward' and amount = 7"
    days, rewards = (Counter(user for (user,) in conn.execute(query) if user in REGULARS) for query in (walked, paid))
    assert rewards == days


def _check_webhooks(conn, app):
    arrived = set(app.ids)
    for row in conn.execute("select * from earnest.outbox where lane = 'webhook:app'"):
        assert (row.status, str(row.id) in arrived) == ("delivered", True), row
    ids = defaultdict(set)
    for id, event in zip(app.ids, app.bodies, strict=True):
        if event["type"] == "transaction.posted":
            ids[event["data"]["id"]].add(id)
    assert [posting for posting in ids if len(ids[posting]) > 1] == [], "announced under two ids"
    # An erasure takes its user's events with it.
    of_regulars = (
        "select id from earnest.transactions where posted_at is not null and coalesce(from_user, to_user) = any (%s)"
    )
    assert {str(id) for (id,) in conn.execute(of_regulars, [REGULARS])} - ids.keys() == set(), "never announced"


def _check_messages(conn, writes, telegram):
    rows = conn.execute("select * from earnest.outbox where lane ^@ 'telegram:'").fetchall()
    fates = {str(row.id): row.status for row in rows}
    received = Counter(call.parameters["text"] for call in telegram.messages)
    for write in _of(writes, "send_message"):
        assert received[write.key] <= 1, write
        if write.answer and write.arguments["user_ref"] not in GUESTS:
            assert fates[write.answer["id"]] == "unknown" or received[write.key] == 1, write
    # Notices have no text of their own, so they are counted.
    for user in REGULARS:
        counts = Counter(row.status for row in rows if row.user_ref == user)
        assert counts["delivered"] <= len(telegram.chat(telegram_id(user))) <= counts["delivered"] + counts["unknown"]
    listed = {str(id) for (id,) in conn.execute("select id from earnest.list_dead_messages(page_size => 1000)")}
    assert listed == {id for id, fate in fates.items() if fate in ("dead", "unknown")}


def _check_payouts(conn, crypto_pay):
    paid = conn.execute("select * from earnest.withdrawals where status = 'paid'").fetchall()
    transfers = {id: (made["user_id"], Decimal(made["amount"])) for id, made in crypto_pay.transfers.items()}
    assert transfers == {str(row.id): (telegram_id(row.user_ref), row.payout_amount) for row in paid}
    posted = value(conn, "select coalesce(sum(amount), 0) from earnest.transactions where kind = 'withdrawal_payout'")
    assert posted / 100 == sum(amount for _, amount in transfers.values())
    assert value(conn, "select count(*) from earnest.withdrawals where status not in ('paid', 'cancelled')") == 0
