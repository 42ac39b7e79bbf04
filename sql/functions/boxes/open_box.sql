create or replace function earnest.open_box(user_ref text, box text, idempotency_key text)
returns earnest.box_opening
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    -- The user's lock comes first: every check below must see a rival opening that has just committed.
    v_user users := lock_user(user_ref);
    v_box mystery_boxes := find_box(box);
    v_key uuid := digest('box', checked_name('idempotency_key', idempotency_key));
    v_claim mystery_box_claims;
    v_opening earnest.box_opening;
begin
    select * into v_claim from mystery_box_claims c where c.user_id = v_user.id and c.key_digest = v_key;
    if v_claim.box_id = v_box.id then
        return describe_opening(
            v_box, v_user, v_claim,
            (select p from mystery_box_prizes p where p.box_id = v_box.id and p.place = v_claim.place),
            (replay_posting(v_claim.transaction_public_id)).balance, p_replayed => true
        );
    elsif found then
        perform fail('idempotency_mismatch', idempotency_key);
    end if;

    v_opening := award_prize(v_box, v_user, next_opportunity(v_box, v_user), v_key);
    if may_have_subscribers() then
        perform emit_event('box.opened', v_user.id || ' ' || v_key, v_user.id, jsonb_build_object(
            'user_ref', user_ref, 'box', box, 'prize', v_opening.prize, 'label', v_opening.label,
            'transaction_id', v_opening.id, 'currency', v_opening.currency, 'amount', v_opening.amount::text
        ));
    end if;
    return v_opening;
end;
$$;

comment on function earnest.open_box is
    'Draws a prize and pays it, at most once per cooldown. A prize of nothing has the amount 0 and no id. Keys are per '
    'user, and repeating one returns the same prize.';

create or replace function earnest_private.next_opportunity(
    p_box earnest_private.mystery_boxes,
    p_user earnest_private.users
)
returns integer
language plpgsql
as $$
declare
    v_last mystery_box_claims;
begin
    if p_user.former_ids <> '{}' then
        perform lock_past(p_user);
    end if;
    v_last := last_opening(p_box.id, p_user);
    if p_user.suspended_at is not null then
        perform fail('user_suspended', p_user.user_ref);
    elsif p_box.closed_at is not null then
        perform fail('box_closed', p_box.name);
    elsif v_last.claimed_at + p_box.cooldown > clock() then
        perform fail('box_cooling_down', p_user.user_ref, p_box.name, rfc3339(v_last.claimed_at + p_box.cooldown));
    end if;
    return coalesce(v_last.opportunity, 0) + 1;
end;
$$;

-- The prizes in the order that this user's nth opening wants them. Each gets an exponential time with its weight as
-- the rate, so the first of any set of them is a fair draw from that set, and one selling out moves no other.
-- Only the box's secret, the user's name and the count go in: no key, clock, id or random() that a rollback renews.
create or replace function earnest_private.draw(p_box earnest_private.mystery_boxes, p_user_ref text, p_nth integer)
returns setof earnest_private.mystery_box_prizes
language sql stable
as $$
    select * from mystery_box_prizes p
    where p.box_id = p_box.id
    order by -ln((('x' || encode(substr(
        sha256(int4send(p_nth) || int2send(p.place) || sha256(p_box.seed || convert_to(p_user_ref, 'UTF8'))), 1, 6
    ), 'hex'))::bit(48)::bigint + 0.5::float8) / 2::float8 ^ 48) / p.weight::float8;
$$;

create or replace function earnest_private.award_prize(
    p_box earnest_private.mystery_boxes,
    p_user earnest_private.users,
    p_opportunity integer,
    p_key uuid
)
returns earnest.box_opening
language plpgsql
as $$
declare
    v_prize mystery_box_prizes;
    v_posting earnest.posting;
    v_claim mystery_box_claims;
begin
    for v_prize in select * from draw(p_box, p_user.user_ref, p_opportunity) loop
        if v_prize.amount = 0 then
            continue when not take_from_pools(null, 0, v_prize.stock_id);
        else
            v_posting := pay_reward(
                'box_prize', concat_ws(' ', p_box.id, p_user.id, p_opportunity), p_user, p_box.currency, v_prize.amount,
                p_box.name, p_box.pending_for, p_box.budget_id, v_prize.stock_id
            );
            continue when v_posting.id is null;
        end if;

        insert into mystery_box_claims (
            user_id, box_id, opportunity, place, key_digest, transaction_public_id, claimed_at
        ) values (
            p_user.id, p_box.id, p_opportunity, v_prize.place, p_key, v_posting.id,
            coalesce(v_posting.created_at, clock())
        )
        returning * into v_claim;
        return describe_opening(p_box, p_user, v_claim, v_prize, v_posting.balance, p_replayed => false);
    end loop;
    return fail('box_empty', p_box.name)::earnest.box_opening;
end;
$$;

create or replace function earnest_private.describe_opening(
    p_box earnest_private.mystery_boxes,
    p_user earnest_private.users,
    p_claim earnest_private.mystery_box_claims,
    p_prize earnest_private.mystery_box_prizes,
    p_balance numeric,
    p_replayed boolean
)
returns earnest.box_opening
language sql stable
as $$
    select row(
        p_claim.transaction_public_id, p_user.user_ref, p_box.name, p_prize.place, p_prize.label, p_box.currency,
        p_prize.amount, p_balance, p_claim.claimed_at,
        case when p_prize.amount > 0 then p_claim.claimed_at + p_box.pending_for end,
        p_claim.claimed_at + p_box.cooldown, p_replayed
    )::earnest.box_opening;
$$;
