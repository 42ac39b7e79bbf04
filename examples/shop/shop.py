"""A shop that takes points. An order, its stock and its payment are one transaction."""

import os

import psycopg
from psycopg.rows import TupleRow

Connection = psycopg.Connection[TupleRow]


def welcome(db: Connection, customer: str) -> None:
    with db.transaction():
        db.execute("select earnest.upsert_user(%s)", [customer])
        db.execute(
            "select earnest.grant_reward(%s, 'leaves', 200, %s, reason => 'welcome')", [customer, f"welcome-{customer}"]
        )


def buy(db: Connection, number: str, customer: str, product: str) -> str:
    """The order's number is the idempotency key, so a retry finds the first payment and takes nothing."""
    try:
        with db.transaction():
            [(price,)] = db.execute("select price from tea_shop.products where name = %s", [product])
            [(payment, replayed)] = db.execute(
                "select id, replayed from earnest.spend(%s, 'leaves', %s, %s, reason => 'order', reference => %s)",
                [customer, price, f"order-{number}", number],
            )
            if replayed:
                return "already ordered"
            db.execute("insert into tea_shop.orders values (%s, %s, %s, %s)", [number, customer, product, payment])
            db.execute("update tea_shop.products set stock = stock - 1 where name = %s", [product])
    except psycopg.errors.CheckViolation:
        return "sold out"
    except psycopg.Error as error:
        if not (error.sqlstate or "").startswith("EA"):
            raise
        return str(error.diag.message_primary)
    return "ordered"


def take_back(db: Connection, number: str) -> str:
    with db.transaction():
        order = db.execute(
            "update tea_shop.orders set returned = true where number = %s and not returned returning product, payment",
            [number],
        ).fetchone()
        if not order:
            return "nothing to return"
        product, payment = order
        db.execute("update tea_shop.products set stock = stock + 1 where name = %s", [product])
        db.execute(
            "select earnest.refund(id, amount, %s, reason => 'return') from earnest.get_transaction(%s)",
            [f"return-{number}", payment],
        )
    return "refunded"


def main() -> None:
    with psycopg.connect(os.environ["SHOP_DATABASE_URL"], autocommit=True) as db:

        def report(step: str, outcome: str) -> None:
            [(leaves, orders)] = db.execute(
                "select earnest.balance('mei', 'leaves'), count(*) from tea_shop.orders where not returned"
            )
            print(f"{step:<22} leaves {leaves:>3}  orders {orders}  {outcome}")

        db.execute("select earnest.create_currency('leaves', 0)")
        welcome(db, "mei")
        report("mei joins", "welcomed")
        report("1001: a teapot", buy(db, "1001", "mei", "teapot"))
        report("1001 again, a retry", buy(db, "1001", "mei", "teapot"))
        report("1002: another teapot", buy(db, "1002", "mei", "teapot"))
        report("1003: a samovar", buy(db, "1003", "mei", "samovar"))
        report("1004: sencha", buy(db, "1004", "mei", "sencha"))
        report("1001 comes back", take_back(db, "1001"))

        print()
        for line in db.execute("select reason, coalesce(reference, ''), amount, balance from earnest.statement('mei')"):
            print("{:<8} {:<4} {:>+5} {:>4}".format(*line))


if __name__ == "__main__":
    main()
