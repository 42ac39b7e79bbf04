import pytest

from api import value
from installation import READ

BATCH = """
    select (earnest.record_arrivals(jsonb_agg(jsonb_build_object(
        'user', 'u' || n %% %(users)s, 'kind', 'steps', 'occurred_at', timestamp '2020-01-01' + n * interval '1 minute'
    )))).stored
    from generate_series(%(first)s::integer, %(first)s + 1999) n
"""


@pytest.mark.parametrize("users", [2, 2000])
def test_a_long_import_stays_linear_though_the_tables_were_analyzed_with_one_row(db, users):
    db.execute("select tests.report(tests.sample('first', '2020-01-01')); analyze")
    with db.transaction():
        for first in range(0, 6000, 2000):
            before = value(db, READ)
            assert db.execute(BATCH, {"users": users, "first": first}).fetchone() == (2000,)
            assert value(db, READ) - before < 10 * 2000
