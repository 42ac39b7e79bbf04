begin;
set local search_path = earnest, public;
select plan(2);
do $$ begin
    perform create_currency('PTS', 0), upsert_user('ada'), upsert_user('bob');
    perform create_task('quiz', 'PTS', 1, verified_by => 'code', secret => 'word');
    perform claim_task('ada', 'quiz', 'k', 'wrong') from generate_series(1, 9);
    perform claim_task('bob', 'quiz', 'k', 'wrong ' || n) from generate_series(1, 5) n;
end $$;

select is((claim_task('ada', 'quiz', 'k', 'word')).state, 'completed', 'retries of one wrong guess count once');
select throws_like($$ select claim_task('bob', 'quiz', 'k', 'word') $$, 'too_many_guesses:%',
    'other guesses count, even under one key');

select * from finish();
rollback;
