create or replace function earnest.shown_odds(user_ref text, box text)
returns table (prize integer, label text, currency text, amount numeric, chance numeric)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform find_user(user_ref);
    return query select o.prize, o.label, o.currency, o.amount, o.chance from earnest.box_odds(box) o;
end;
$$;

comment on function earnest.shown_odds is 'box_odds for a user''s own eyes: without the stock.';
