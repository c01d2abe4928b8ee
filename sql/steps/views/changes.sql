SELECT version, changed_at, id, class,
    ['POS', 'BND', 'NEG'][old_region] AS old_region,
    ['POS', 'BND', 'NEG'][new_region] AS new_region
FROM $changes
WHERE version > (SELECT version FROM $models WHERE id = $id) - $keep
