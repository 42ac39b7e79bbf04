create or replace function earnest.claim_line(token uuid)
returns table (message_id bigint, context text, instructions text, facts text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
    v_today date := (v_now at time zone 'UTC')::date;
    v_message outbox_messages;
    v_reaction arrival_reactions;
begin
    for v_message in
        select * from outbox_messages m
        where is_due(m, 'line', v_now) and token is not null and not (current_settings()).hold_effects
        order by m.available_at, m.id
        limit 1000
        for update skip locked
    loop
        v_reaction := (select r from arrival_reactions r where r.id = (v_message.payload ->> 'reaction_id')::uuid);
        if v_message.attempt_token is not null then
            perform settle_abandoned(v_message.id, v_message.attempt_token, p_repeatable => false);
        elsif v_message.expires_at <= v_now or v_reaction.id is null then
            perform drop_message(v_message.id, 'it would come too late');
        else
            update line_writer w set day = v_today, requests = case when w.day = v_today then w.requests + 1 else 1 end
            where w.only_row and lines_left(w, v_now) > 0;
            if found then
                perform lease(array[v_message.id], token, v_now);
                return query select v_message.id, 'line ' || v_reaction.id, p.* from line_prompt(v_reaction, v_now) p;
                return;
            end if;
            perform drop_message(v_message.id, 'the day''s lines are used up');
        end if;
    end loop;
end;
$$;

comment on function earnest.claim_line is
    'For the worker: the next reaction that wants its line, within the day''s cap, with the prompt and the context to '
    'encrypt the line under.';

-- Once no worker has a provider, no claim clears these away, and they would count as a backlog.
create or replace function earnest_private.drop_late_lines()
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
begin
    perform drop_message(late.id, 'it would come too late')
    from (
        select m.id from outbox_messages m
        where is_due(m, 'line', v_now) and m.attempt_token is null and m.expires_at <= v_now
        for update skip locked
    ) late;
end;
$$;

-- The kind, the day's total and the language: no name, id, ref or time.
create or replace function earnest_private.line_prompt(p_reaction earnest_private.arrival_reactions, p_now timestamptz)
returns table (instructions text, facts text)
language plpgsql stable
as $$
declare
    v_language text := coalesce((profile_of(p_reaction.user_id)).language, (current_settings()).default_language);
    v_day date := (select local_day(u, p_reaction.occurred_at) from users u where u.id = p_reaction.user_id);
begin
    instructions := fill(template_body('line_prompt', v_language), false, jsonb_build_object('language', v_language));
    facts := jsonb_build_object(
        'activity', p_reaction.kind,
        'day', case when v_day < p_reaction.local_date then 'yesterday' else 'today' end,
        'total', (select d.total from daily_sums(p_reaction.user_id, p_reaction.kind, v_day, v_day, p_now) d)
    )::text;
    return next;
end;
$$;
