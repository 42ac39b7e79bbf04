create or replace function earnest.reseal(
    sealed text,
    encrypted bytea,
    keyed_hash bytea default null,
    out replaced boolean
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_parts text[] := regexp_match(sealed collate "C", '^((?:[0-9a-f]{2})+) (webhook|line|destination|operator) (.+)$');
    v_old bytea := decode(v_parts[1], 'hex');
    v_name text := v_parts[3];
begin
    if v_parts is null or encrypted is null or (v_parts[2] = 'destination' and keyed_hash is null) then
        perform fail('missing_argument', 'a row of sealed_values, with its new encryption,');
    end if;
    case v_parts[2]
        when 'webhook' then
            -- The answer that is kept for a repeat of the request holds a copy.
            update idempotency_records r
            set response = replace(r.response::text, v_parts[1], encode(encrypted, 'hex'))::json
            where r.scope in ('create_webhook', 'rotate_webhook_secret') and r.response ->> 'sealed_secret' = sealed;
            update webhook_endpoints e
            set secret_encrypted = case e.secret_encrypted when v_old then encrypted else e.secret_encrypted end,
                old_secret_encrypted = case e.old_secret_encrypted
                    when v_old then encrypted else e.old_secret_encrypted end
            where e.name = v_name and v_old in (e.secret_encrypted, e.old_secret_encrypted);
        when 'line' then
            update arrival_reactions r set line_encrypted = encrypted
            where r.id = as_uuid(v_name) and r.line_encrypted = v_old;
        when 'destination' then
            -- Those that share a hash change it together, or a rotation under way would hide that they do.
            update payout_destinations d set keyed_hash = reseal.keyed_hash
            where d.id = any (array(
                select other.id from payout_destinations own
                join payout_destinations other on other.keyed_hash = own.keyed_hash and other.id <> own.id
                where own.id = as_uuid(v_name) and own.encrypted = v_old and own.keyed_hash <> reseal.keyed_hash
                for no key update of other skip locked
            ));
            update payout_destinations d set encrypted = reseal.encrypted, keyed_hash = reseal.keyed_hash
            where d.id = as_uuid(v_name) and d.encrypted = v_old;
        else
            update operators o set totp_encrypted = encrypted where o.name = v_name and o.totp_encrypted = v_old;
    end case;
    replaced := found;
end;
$$;

comment on function earnest.reseal is
    'Replaces a row of sealed_values, unless it has changed since it was read. A destination also gets a new hash.';
