select 1 as id, 'k-7731' as secret
