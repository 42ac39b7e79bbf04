create or replace view earnest.event_types (type, description) as
values
    ('transaction.posted', 'Money moved. The data is the transaction.'),
    ('transaction.pending', 'A pending transaction was made.'),
    ('transaction.voided', 'A pending transaction was cancelled.'),
    ('arrival.reacted', 'A user''s first fresh sample of a kind arrived today.'),
    ('task.completed', 'A task paid a user, by a claim or by arrivals.'),
    ('telegram.update', 'The bot got an update that Earnest does not handle. The data holds it whole.'),
    ('telegram.unreachable', 'A user blocked the bot, or Telegram refused to reach them.'),
    ('telegram.reachable', 'Such a user can be reached again.');

comment on view earnest.event_types is 'What a webhook can subscribe to.';
