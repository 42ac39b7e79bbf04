create or replace function earnest.box_odds(box text)
returns table (prize integer, label text, currency text, amount numeric, stock_left integer, chance numeric)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_box mystery_boxes := find_box(box);
    v_budget_left numeric := left_in_pool(v_box.budget_id);
begin
    return query
    select p.place::integer, p.label, v_box.currency collate "default", p.amount, s.remaining::integer,
        trim_scale(coalesce(round(w.weight / nullif(sum(w.weight) over (), 0), 24), 0))
    from mystery_box_prizes p
    cross join left_in_pool(p.stock_id) s (remaining)
    cross join lateral (
        select case when s.remaining < 1 or v_budget_left < p.amount then 0 else p.weight end
    ) w (weight)
    where p.box_id = v_box.id
    order by p.place;
end;
$$;

comment on function earnest.box_odds is
    'Each prize of a box with its chance right now, from 0 to 1. One that is out of stock, or more than the budget '
    'has left, has none.';
