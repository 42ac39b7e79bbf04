create or replace function earnest.set_preferences(
    user_ref text,
    display_name text default null,
    language text default null,
    timezone text default null,
    muted boolean default null,
    quiet_from time default null,
    quiet_until time default null
)
returns earnest.users
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := lock_user(user_ref);
begin
    perform require_both_ends(quiet_from, quiet_until);
    perform earnest.upsert_user(user_ref, timezone) where timezone is not null;

    insert into profiles (user_id) values (v_user.id) on conflict do nothing;
    update profiles p
    set display_name = coalesce(checked_optional_name('display_name', set_preferences.display_name), p.display_name),
        language = coalesce(checked_language(set_preferences.language), p.language),
        muted = coalesce(set_preferences.muted, p.muted),
        quiet_from = coalesce(set_preferences.quiet_from, p.quiet_from),
        quiet_until = coalesce(set_preferences.quiet_until, p.quiet_until)
    where p.user_id = v_user.id;
    return describe_user(user_ref);
end;
$$;

comment on function earnest.set_preferences is
    'Changes what the call names of the things that a user may choose. A muted user gets no reminders, broadcasts or '
    'notices. Quiet hours replace the installation''s; those that end when they start are none.';
