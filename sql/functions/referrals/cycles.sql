-- Only someone who may have referred others can close a cycle. Those take turns on the policy's row, since two links
-- of one cycle need not share a user. The caller holds the referee, whose code is made under the same lock.
create or replace function earnest_private.require_no_cycle(p_referee earnest_private.users, p_referrer_id bigint)
returns void
language plpgsql
as $$
begin
    if p_referrer_id = p_referee.id or p_referee.former_ids <> '{}' or active_code(p_referee.id) is not null
        or exists (select from referrals r where r.referrer_id = p_referee.id) then
        update referral_policy p set only_row = true where p.only_row;
        if exists (select from unnest(p_referee.former_ids || p_referee.id) s where closes_cycle(s, p_referrer_id)) then
            perform fail('circular_referral', p_referee.user_ref);
        end if;
    end if;
end;
$$;

-- The caller holds the policy's row. Most referees have referred nobody, which spares the walk.
create or replace function earnest_private.closes_cycle(p_referee_id bigint, p_referrer_id bigint)
returns boolean
language plpgsql stable
as $$
declare
    v_id bigint := p_referrer_id;
begin
    if exists (select from referrals r where r.referrer_id = p_referee_id) then
        while v_id <> p_referee_id loop
            v_id := (referral_of(v_id)).referrer_id;
        end loop;
    end if;
    return v_id is not distinct from p_referee_id;
end;
$$;
