-- depends: 0014_batches

create table task_subtotals (
    user_id bigint not null,
    task_id integer not null,
    first_day date not null,
    last_day date not null,
    combine_sources text not null,
    total numeric not null,
    primary key (user_id, task_id)
);
comment on table task_subtotals is
    'What a user''s samples of past days add to a one-time task. Deleting a row changes no result.';

create table referral_counts (
    referrer_id bigint primary key,
    invited bigint not null,
    active bigint not null
) with (fillfactor = 70);

create table referral_tallies (
    referrer_id bigint not null,
    id bigint generated always as identity,
    invited smallint not null,
    active smallint not null,
    primary key (referrer_id, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
comment on table referral_tallies is
    'Changes that the step has yet to add to referral_counts, so that those who join by one code never take turns.';

-- A referral that the old functions commit after the count would have no tally.
lock table referrals in share mode;
insert into referral_counts
select r.referrer_id, count(*), count(*) filter (where r.status = 'active') from referrals r group by r.referrer_id;

-- For a page of period_report() per reason.
create index idx_analytics_movements_reason on analytics_movements (currency, reason);

-- Settling a message gives it a second entry here, which would otherwise split every page.
alter index outbox_messages_pkey set (fillfactor = 45);
