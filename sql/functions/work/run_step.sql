create or replace function earnest.run_step(name text)
returns integer
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_step step_routines := (select s from step_routines s where s.name = run_step.name);
begin
    return case
        when v_step.name is null then refuse_unknown('unknown_step', 'name', name)::integer
        when v_step.every is null then run_batch(v_step.routine)
        else run_job(v_step.name, v_step.every, v_step.routine)
    end;
end;
$$;

comment on function earnest.run_step is
    'Runs one batch of a step, or of a job if it is due, and returns how many rows it took. Any number of callers may '
    'run at once. Call it in a transaction of its own, again and again until it returns zero.';

create or replace function earnest_private.run_batch(p_routine text, out handled integer)
language plpgsql
as $$
begin
    execute format('select earnest_private.%I()', p_routine) into handled;
end;
$$;

-- The run key is the start of the current period, so a job that missed its time runs as soon as anyone looks.
create or replace function earnest_private.run_job(p_job text, p_every interval, p_routine text)
returns integer
language plpgsql
as $$
declare
    v_now timestamptz := clock();
    v_run_key timestamptz := date_bin(p_every, v_now, '2000-01-01Z');
    v_handled integer;
begin
    -- Without this, a caller would wait on the insert below for whoever is running the job, and its steps with it.
    if not pg_try_advisory_xact_lock(hashtext('earnest job'), hashtext(p_job)) then
        return 0;
    end if;

    insert into job_runs (job, run_key, started_at) values (p_job, v_run_key, v_now)
    on conflict on constraint uq_job_runs_key do nothing;

    perform from job_runs r
    where r.job = p_job and r.run_key = v_run_key and r.finished_at is null and (r.retry_at > v_now) is not true;
    if not found then
        return 0;
    end if;

    begin
        v_handled := run_batch(p_routine);
    exception when others then
        update job_runs r
        set failures = r.failures + 1, last_error = sqlerrm, retry_at = next_try(least(r.failures + 1, 4))
        where r.job = p_job and r.run_key = v_run_key;
        return 0;
    end;

    update job_runs r
    set rows_handled = r.rows_handled + v_handled, last_error = null, retry_at = null,
        finished_at = case when v_handled = 0 then clock() end
    where r.job = p_job and r.run_key = v_run_key;
    return v_handled;
end;
$$;

create or replace function earnest_private.clean_up_job_runs()
returns integer
language sql
as $$
    select delete_old('job_runs', 'run_key < $1', '2160 hours');
$$;
