SELECT x.id, y.id AS neighbor
FROM $objects AS x
JOIN $memberships AS memberships USING (granule)
JOIN $objects AS y ON y.granule = memberships.neighbor
