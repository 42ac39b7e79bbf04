create or replace function earnest.create_box(
    box text,
    currency text,
    prizes jsonb,
    cooldown interval,
    budget numeric default null,
    pending_for interval default null
)
returns earnest.boxes
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_name text := checked_name('box', box);
    v_currency currencies := find_currency(currency);
    v_prizes mystery_box_prizes[] := checked_prizes(prizes, v_currency);
    v_cooldown interval := coalesce(
        checked_duration('cooldown', cooldown), fail('missing_argument', 'cooldown')::interval
    );
    v_budget numeric := checked_optional_money('budget', budget, v_currency);
    v_pending_for interval := checked_wait('pending_for', pending_for);
    v_box mystery_boxes;
begin
    -- Rivals take turns on this row, so that each closes the box that the one before has made.
    update settings s set only_row = true where s.only_row;

    select * into v_box from mystery_boxes b where b.name = v_name;
    if not found then
        update mystery_boxes b set closed_at = clock() where b.active_slot;
        insert into mystery_boxes (name, currency, cooldown, pending_for, budget, budget_id, seed, created_at)
        values (
            v_name, v_currency.code, v_cooldown, v_pending_for, v_budget,
            resize_pool('budget', null, null, v_budget, 16, p_unit => (
                select max(p.amount) from unnest(v_prizes) p where p.amount > 0 and p.amount <= v_budget
            )),
            decode(random_secret(), 'hex'), clock()
        )
        returning * into v_box;
        insert into mystery_box_prizes (box_id, place, label, amount, weight, stock, stock_id)
        select v_box.id, p.place, p.label, p.amount, p.weight, p.stock, resize_pool('stock', null, null, p.stock, 16)
        from unnest(v_prizes) p;
    elsif (v_box.currency, v_box.cooldown, v_box.budget, v_box.pending_for)
            is distinct from (v_currency.code, v_cooldown, v_budget, v_pending_for)
        or v_prizes <> array(
            select row(null, p.place, p.label, p.amount, p.weight, p.stock, null)::mystery_box_prizes
            from mystery_box_prizes p where p.box_id = v_box.id order by p.place
        ) then
        perform fail('box_exists', box);
    end if;
    return (select b from earnest.boxes b where b.box = v_name);
end;
$$;

comment on function earnest.create_box is
    'Creates a mystery box, and closes the one that was active. prizes is [{amount, weight, stock, label}], of which '
    'stock and label are optional; an amount of 0 is nothing. A box never changes, and repeating the call changes '
    'nothing.';

create or replace function earnest_private.checked_prizes(p_prizes jsonb, p_currency earnest_private.currencies)
returns earnest_private.mystery_box_prizes[]
language plpgsql
as $$
begin
    perform require_short_list('prizes', p_prizes);
    if p_prizes = '[]' then
        perform fail('missing_argument', 'a prize');
    end if;
    return array(
        select row(
            null, e.place, checked_optional_name('label', text_field(i, 'label')),
            case when amount = 0 then round(0, p_currency.decimals)
                else checked_money('a prize''s amount', amount, p_currency) end,
            case when weight between 1e-9 and 1e12 then weight
                else fail('invalid_argument', 'weight', 'from 1e-9 to 1e12', weight::text)::numeric end,
            whole_field(i, 'stock', 1, 2000000000), null
        )::mystery_box_prizes
        from jsonb_array_elements(p_prizes) with ordinality e (item, place),
            checked_item(e.item, '{amount, weight, stock, label}') i,
            number_field(i, 'amount') amount, number_field(i, 'weight') weight
        order by e.place
    );
end;
$$;
