-- The keys in whose granules the two tables differ, in either direction.
SELECT DISTINCT coalesce(id::VARCHAR, '(no object)')
FROM ((FROM $stored EXCEPT ALL FROM $expected) UNION ALL (FROM $expected EXCEPT ALL FROM $stored))
LEFT JOIN $objects USING (granule)
ORDER BY 1 ASC
