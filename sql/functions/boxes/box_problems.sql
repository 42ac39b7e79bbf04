create or replace view earnest_private.box_problems (problem, subject, detail) as
select 'wrong_opening', format('opening %s of box %s by user #%s', c.opportunity, c.box_id, c.user_id),
    format('its prize is %s, and it paid %s', coalesce(p.amount::text, 'gone'), coalesce(t.amount, 0))
from earnest_private.mystery_box_claims c
left join earnest_private.mystery_box_prizes p on (p.box_id, p.place) = (c.box_id, c.place)
left join earnest_private.ledger_transactions t on t.public_id = c.transaction_public_id
where p.amount is distinct from coalesce(t.amount, 0);
