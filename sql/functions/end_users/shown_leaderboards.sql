create or replace function earnest.shown_leaderboards(user_ref text)
returns table (
    board text, metric text, period text, currency text, arrival_kind text, prizes numeric[], prize_currency text,
    players integer, rank integer, score numeric
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
begin
    perform find_user(user_ref);
    return query
    select
        b.name, b.metric, b.period, b.currency, b.arrival_kind, b.prizes, b.prize_currency, r.players, r.rank, r.score
    from open_boards b, earnest.leaderboard_rank(user_ref, b.name) r
    order by b.id;
end;
$$;

comment on function earnest.shown_leaderboards is 'The leaderboards that users may see, each with this user''s place.';

create or replace view earnest_private.open_boards as
select * from earnest_private.leaderboards b where b.archived_at is null and not b.hidden;
