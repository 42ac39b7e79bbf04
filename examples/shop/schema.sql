-- The shop's own role and tables, in the database that holds Earnest.
begin;

create role tea_shop login in role earnest_api;
create schema tea_shop;

create table tea_shop.products (
    name text primary key,
    price integer not null,
    stock integer not null constraint in_stock check (stock >= 0)
);

create table tea_shop.orders (
    number text primary key,
    customer text not null,
    product text not null references tea_shop.products,
    payment uuid not null,  -- the id of Earnest's transaction
    returned boolean not null default false
);

grant usage on schema tea_shop to tea_shop;
grant select, insert, update on all tables in schema tea_shop to tea_shop;

insert into tea_shop.products values ('sencha', 30, 10), ('teapot', 60, 1), ('samovar', 900, 1);

commit;
