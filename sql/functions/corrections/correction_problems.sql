create or replace view earnest_private.correction_problems (problem, subject, detail) as
select 'wrong_correction', coalesce('correction ' || c.public_id, 'transaction ' || t.public_id),
    format('%s was approved, and %s was posted to that wallet', coalesce(c.amount, 0), coalesce(t.change, 0))
from (select * from earnest_private.wallet_corrections c where c.status = 'approved') c
full join (
    select t.public_id, a.user_id, a.currency, case when t.to_account_id > 0 then t.amount else -t.amount end as change
    from earnest_private.ledger_transactions t
    left join earnest_private.wallet_accounts a on a.id = greatest(t.from_account_id, t.to_account_id)
    where t.kind::text = 'correction'
) t on t.public_id = c.transaction_public_id
where ((c.user_id, c.currency, c.amount) = (t.user_id, t.currency, t.change)) is not true;
