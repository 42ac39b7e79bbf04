"""What the schema `earnest` offers, as the database describes it. The API and the SQL reference derive from it."""

import msgspec

from earnest.database import Connection


class Field(msgspec.Struct, frozen=True):
    name: str
    type: str
    default: str | None = None
    """Of an optional argument, in SQL."""


class Entry(msgspec.Struct, frozen=True):
    """A function, procedure or view."""

    name: str
    kind: str
    description: str
    arguments: list[Field]
    columns: list[Field]
    row_type: str | None
    """The view or type that has these columns, if there is one."""
    returns_rows: bool
    writes: bool


class Error(msgspec.Struct, frozen=True):
    name: str
    sqlstate: str
    http_status: int
    message: str
    hint: str


_ENTRIES = """
    with columns as (
        select
            a.attrelid,
            json_agg(json_build_object('name', a.attname, 'type', a.atttypid::regtype) order by a.attnum) as list
        from pg_attribute a
        join pg_class c on c.oid = a.attrelid
        where c.relnamespace = 'earnest'::regnamespace and a.attnum > 0 and not a.attisdropped
        group by a.attrelid
    ),
    entries as (
        select
            p.proname as name,
            case p.prokind when 'p' then 'procedure' else 'function' end as kind,
            coalesce(obj_description(p.oid, 'pg_proc'), '') as description,
            coalesce(a.inputs, '[]') as arguments,
            case when p.prorettype = 'void'::regtype then '[]' else coalesce(
                a.outputs, c.list, json_build_array(json_build_object('name', p.proname, 'type', p.prorettype::regtype))
            ) end as columns,
            case when c.list is not null then t.typname end as row_type,
            p.proretset as returns_rows,
            p.provolatile = 'v' as writes
        from pg_proc p
        join pg_type t on t.oid = p.prorettype
        left join columns c on c.attrelid = t.typrelid
        cross join lateral (
            select
                json_agg(f.field order by a.n) filter (where coalesce(a.mode, 'i') = 'i') as inputs,
                json_agg(f.field order by a.n) filter (where a.mode in ('o', 't')) as outputs
            from unnest(p.proargnames, coalesce(p.proallargtypes, p.proargtypes), p.proargmodes)
                with ordinality a (name, type, mode, n)
            cross join json_build_object(
                'name', a.name, 'type', a.type::regtype, 'default', pg_get_function_arg_default(p.oid, a.n::integer)
            ) f (field)
        ) a
        where p.pronamespace = 'earnest'::regnamespace
        union all
        select v.relname, 'view', coalesce(obj_description(v.oid, 'pg_class'), ''), '[]', c.list, v.relname, true, false
        from pg_class v
        join columns c on c.attrelid = v.oid
        where v.relkind = 'v'
    )
    select json_agg(e order by e.name)::text from entries e
"""


def read_entries(conn: Connection) -> dict[str, Entry]:
    [(entries,)] = conn.execute(_ENTRIES)
    return {entry.name: entry for entry in msgspec.json.decode(entries, type=list[Entry])}


def read_errors(conn: Connection) -> dict[str, Error]:
    rows = conn.execute("select name, sqlstate, http_status, message, hint from earnest.errors order by sqlstate")
    return {row[0]: Error(*row) for row in rows}
