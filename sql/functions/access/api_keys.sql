create or replace view earnest.api_keys as
select k.name, k.scopes, k.created_at, k.revoked_at
from earnest_private.api_keys k;

comment on view earnest.api_keys is 'Every API key, without the key itself, of which only a hash is stored.';
