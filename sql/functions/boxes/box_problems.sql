create or replace view earnest_private.box_problems (problem, subject, detail) as

select 'wrong_opening', format('opening %s of box %s by user #%s', c.opportunity, c.box_id, c.user_id),
    format('its prize is %s, and it paid %s', coalesce(p.amount::text, 'gone'), coalesce(t.amount, 0))
from earnest_private.mystery_box_claims c
left join earnest_private.mystery_box_prizes p on (p.box_id, p.place) = (c.box_id, c.place)
left join earnest_private.ledger_transactions t on t.public_id = c.transaction_public_id
where p.amount is distinct from coalesce(t.amount, 0)

union all
select 'wrong_pool', 'box ' || b.name, format('its %s is %s, and its pool has a size of %s', l.term, l.most, p.size)
from earnest_private.mystery_boxes b
cross join lateral (
    select 'budget', b.budget, b.budget_id
    union all
    select 'stock', z.stock, z.stock_id from earnest_private.mystery_box_prizes z where z.box_id = b.id
) l (term, most, pool_id)
left join earnest_private.pools p on p.id = l.pool_id
where p.size is distinct from l.most;
