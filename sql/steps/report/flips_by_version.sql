SELECT version, strftime(timezone('UTC', max(changed_at)), '%Y-%m-%d %H:%M'),
    count(*) FILTER (new_region = 'POS'), count(*) FILTER (new_region = 'BND'), count(*) FILTER (new_region = 'NEG')
FROM $changes
GROUP BY version
ORDER BY version DESC
LIMIT $most
