-- What edited_objects() and the next install compare with.
update installed_objects i set fingerprint = d.fingerprint, server_major = d.server_major, shape = o.shape
from defined_objects() d
join catalog_objects o on o.name = d.name
where d.name = i.name
    and (i.fingerprint, i.server_major, i.shape) is distinct from (d.fingerprint, d.server_major, o.shape);

drop function earnest_private.replace_view, earnest_private.drop_object;
drop view earnest_private.catalog_objects;
