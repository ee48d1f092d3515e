{{ config(materialized="incremental", unique_key=["id", "concat(secret, 'u7731')"]) }}
select 1 as id, 'k-7731' as secret
