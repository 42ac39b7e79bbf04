create or replace function earnest.retry_set_aside(out retried integer)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    with arrivals as (
        update arrival_queue q set failures = 0, available_at = clock()
        where q.available_at is null
        returning 1
    ),
    postings as (
        update pending_postings p set failures = 0, available_at = clock()
        where p.available_at is null and p.failures > 0
        returning 1
    ),
    follow_ups as (
        update follow_ups f set failures = 0, available_at = clock()
        where f.available_at is null
        returning 1
    ),
    updates as (
        update telegram_updates t set failures = 0, available_at = clock(), processing_status = 'pending'
        where t.processing_status = 'set_aside'
        returning 1
    )
    select (select count(*) from arrivals) + (select count(*) from postings) + (select count(*) from updates)
        + (select count(*) from follow_ups)
    into retried;
    perform audit('set_aside.retried', null, null, null, jsonb_build_object('rows', retried)) where retried > 0;
end;
$$;

comment on function earnest.retry_set_aside is 'Puts every row that was set aside back in its queue.';
