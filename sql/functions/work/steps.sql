-- Each routine handles one batch and returns its size, which is zero when nothing is left.
create or replace view earnest_private.step_routines (name, every, routine, description) as
values
    ('arrivals', null::interval, 'react_to_arrivals',
        'Writes reaction markers, and pays the tasks that arrivals complete.'),
    ('pending-postings', null, 'settle_due_postings', 'Posts or voids pending transactions at their set time.'),
    ('memberships', null, 'follow_up_memberships', 'Pays those who joined a channel, and claws back from who left.'),
    ('referrals', null, 'follow_up_referrals', 'Activates referrals, and pays commissions.'),
    ('referral-counts', null, 'add_referral_tallies', 'Adds new and changed referrals to their referrers'' counts.'),
    ('task-attempts', null, 'expire_attempts', 'Ends the attempts that have run out of time.'),
    ('balance-snapshots', null, 'advance_snapshots', 'Folds committed entries into the system accounts'' snapshots.'),
    ('analytics', null, 'roll_up_postings', 'Adds committed postings to the daily rollups.'),
    ('leaderboards', null, 'tend_leaderboards', 'Builds new generations, and settles closed periods.'),
    ('reconciliation', null, 'reconcile_when_due', 'Runs reconcile() once a day, and keeps the outcome.'),
    ('erasures', null, 'sweep_erasures', 'Finishes erasures that were made above READ COMMITTED.'),
    ('telegram-updates', null, 'process_telegram_updates', 'Answers the bot''s commands and buttons.'),
    ('reminders', null, 'queue_due_reminders', 'Queues the reminders that are due, and schedules the next.'),
    ('broadcasts', null, 'advance_broadcasts', 'Lists the recipients of broadcasts, and feeds them to the outbox.'),
    ('activity-rollup', '5 minutes', 'roll_up_activity', 'Counts users, referrals and the last days'' attempts.'),
    ('activity-recount', '24 hours', 'recount_activity', 'Counts the attempts of all days again.'),
    ('leaderboard-cleanup', '24 hours', 'clean_up_leaderboards', 'Deletes final rankings after 100 days.'),
    ('arrival-reaction-cleanup', '24 hours', 'clean_up_arrival_reactions', 'Deletes reaction markers after 14 days.'),
    ('idempotency-cleanup', '1 hour', 'clean_up_idempotency_records', 'Deletes stored HTTP answers after 30 days.'),
    ('job-run-cleanup', '24 hours', 'clean_up_job_runs', 'Deletes the records of job runs after 90 days.'),
    ('outbox-cleanup', '1 hour', 'clean_up_outbox', 'Deletes finished messages, with their attempts, after 30 days.'),
    ('telegram-update-cleanup', '1 hour', 'clean_up_telegram_updates',
        'Deletes processed updates after 3 days, and those set aside after 30.'),
    ('user-token-cleanup', '1 hour', 'clean_up_user_tokens', 'Deletes tokens that have expired.'),
    ('sign-in-cleanup', '1 hour', 'clean_up_sign_ins', 'Deletes operators'' sign-ins and tries that have expired.'),
    ('quote-cleanup', '1 hour', 'clean_up_quotes', 'Deletes old quotes, and destinations that were replaced unused.'),
    ('reminder-cleanup', '24 hours', 'clean_up_reminder_deliveries', 'Deletes past reminders after 30 days.'),
    ('reminder-enrolment', '24 hours', 'restart_enrolment', 'Looks for users whom a reminder has missed.'),
    ('broadcast-cleanup', '24 hours', 'clean_up_broadcast_deliveries', 'Deletes lists of recipients after 30 days.');

create or replace view earnest.steps as
select
    s.name, s.every, s.description,
    s.name in ('analytics', 'leaderboards', 'reconciliation', 'activity-rollup', 'activity-recount') as slow
from earnest_private.step_routines s;

comment on view earnest.steps is
    'What run_step can run. A job is a step with a schedule: it runs once in each period. A worker runs the slow ones '
    'on a connection of their own, so that no reward waits for them.';
