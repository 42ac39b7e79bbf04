-- Loaded into every test database, after the install.
create schema tests;
grant usage on schema tests to public;

create table tests.clock (now timestamptz not null);
grant select on tests.clock to public;

-- Stops Earnest's clock at that time, for every connection to this database.
create function tests.set_clock(p_now timestamptz)
returns void
language plpgsql
as $$
begin
    update tests.clock set now = p_now;
    if not found then
        insert into tests.clock values (p_now);
        create or replace function earnest_private.clock() returns timestamptz language sql
        as 'select now from tests.clock';
    end if;
end;
$$;
