-- What a caller says about a posting. The reason and the reference are on the transaction, for good. The memo and
-- the metadata may be personal, so they go where erasure can delete them, and are not kept for an erased user.
create or replace function earnest_private.record_notes(
    p_transaction_id bigint,
    p_from earnest_private.wallet,
    p_to earnest_private.wallet,
    p_memo text,
    p_metadata jsonb
)
returns void
language plpgsql
as $$
begin
    if length(p_memo) > 1000 then
        perform fail('limit_exceeded', 'memo', '1,000 characters');
    elsif jsonb_typeof(p_metadata) <> 'object' then
        perform fail('invalid_argument', 'metadata', 'a JSON object', jsonb_typeof(p_metadata));
    elsif p_metadata @? 'strict $.**{16} ? (@.type() == "object" || @.type() == "array")' then
        perform fail('limit_exceeded', 'metadata', '16 levels');
    -- A few bytes can spell a number of 100,000 digits, so those are refused before the text is made.
    elsif p_metadata @? 'strict $.** ? (@.type() == "number" && (@.abs() > 1e400 || @ != 0 && @.abs() < 1e-400))'
        or octet_length(p_metadata::text) > 16384
        -- The limit is on compact JSON, and the server writes a space after each colon and comma.
        or octet_length(regexp_replace(p_metadata::text, '("(?:[^"\\]|\\.)*")| ', '\1', 'g')) > 8192 then
        perform fail('limit_exceeded', 'metadata', '8 KiB');
    end if;

    if not (is_erased(p_from) or is_erased(p_to)) then
        insert into ledger_memos (transaction_id, memo, metadata, from_user_id, to_user_id)
        values (p_transaction_id, p_memo, p_metadata, p_from.user_id, p_to.user_id);
    end if;
end;
$$;
