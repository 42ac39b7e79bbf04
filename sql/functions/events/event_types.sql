create or replace view earnest.event_types (type, description) as
values
    ('transaction.posted', 'Money moved. The data is the transaction.'),
    ('transaction.pending', 'A pending transaction was made.'),
    ('transaction.voided', 'A pending transaction was cancelled.'),
    ('arrival.reacted', 'A user''s first fresh sample of a kind arrived today.'),
    ('task.started', 'A user began an attempt.'),
    ('task.submitted', 'An attempt waits for a membership check or a review.'),
    ('task.completed', 'A task paid a user, however it was verified.'),
    ('task.failed', 'An attempt failed. The data has the reason.'),
    ('task.expired', 'An attempt ran out of time.'),
    ('streak.milestone', 'A streak reached one of its task''s streak_bonuses.'),
    ('referral.attached', 'A new user came by a referral code.'),
    ('referral.held', 'A referral waits for a review.'),
    ('referral.activated', 'A referral met its condition, or was approved.'),
    ('referral.rejected', 'A referral was rejected.'),
    ('referral.rewarded', 'A referral paid a bonus or a commission.'),
    ('box.opened', 'A user opened a mystery box.'),
    ('reward.taken_back', 'A reward was clawed back. The data has the reason.'),
    ('telegram.update', 'The bot got an update that Earnest does not handle. The data holds it whole.'),
    ('telegram.unreachable', 'A user blocked the bot, or Telegram refused to reach them.'),
    ('telegram.reachable', 'Such a user can be reached again.');

comment on view earnest.event_types is 'What a webhook can subscribe to.';
