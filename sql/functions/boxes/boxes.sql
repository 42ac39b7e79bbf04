create or replace view earnest.boxes as
select
    b.name as box,
    b.closed_at is null as active,
    b.currency,
    b.cooldown,
    b.pending_for,
    b.budget,
    round((select sum(s.remaining) from earnest_private.pool_shards s where s.pool_id = b.budget_id), scale(b.budget))
        as budget_left,
    b.created_at,
    b.closed_at,
    (
        select jsonb_agg(jsonb_build_object(
            'label', p.label, 'amount', p.amount::text, 'weight', p.weight::text, 'stock', p.stock
        ) order by p.place)
        from earnest_private.mystery_box_prizes p where p.box_id = b.id
    ) as prizes
from earnest_private.mystery_boxes b;

comment on view earnest.boxes is 'Every mystery box. At most one is active.';

create or replace view earnest.box_openings as
select
    u.user_ref, b.name as box, c.opportunity, c.place::integer as prize, p.label, b.currency, p.amount,
    c.claimed_at as opened_at, c.transaction_public_id as transaction_id
from earnest_private.mystery_box_claims c
join earnest_private.mystery_boxes b on b.id = c.box_id
join earnest_private.mystery_box_prizes p on (p.box_id, p.place) = (c.box_id, c.place)
join earnest_private.users u on u.id = c.user_id;

comment on view earnest.box_openings is 'Every opening of a box. A prize of nothing has no transaction.';

create or replace function earnest_private.find_box(p_name text)
returns earnest_private.mystery_boxes
language plpgsql stable
as $$
declare
    v_box mystery_boxes;
begin
    select * into v_box from mystery_boxes b where b.name = p_name;
    if not found then
        perform refuse_unknown('unknown_box', 'box', p_name);
    end if;
    return v_box;
end;
$$;

-- A user's last opening of the box, or that of a former self. Null if there is none.
create or replace function earnest_private.last_opening(p_box_id integer, p_user earnest_private.users)
returns earnest_private.mystery_box_claims
language plpgsql stable
as $$
declare
    v_user_id bigint;
    v_claim mystery_box_claims;
    v_last mystery_box_claims;
begin
    foreach v_user_id in array p_user.former_ids || p_user.id loop
        select * into v_claim from mystery_box_claims c
        where c.box_id = p_box_id and c.user_id = v_user_id
        order by c.claimed_at desc, c.opportunity desc
        limit 1;
        v_last.claimed_at := greatest(v_last.claimed_at, v_claim.claimed_at);
        v_last.opportunity := greatest(v_last.opportunity, v_claim.opportunity);
    end loop;
    return v_last;
end;
$$;

create or replace trigger append_only
before delete or truncate on earnest_private.mystery_boxes
for each statement execute function earnest_private.refuse_rewrite();
