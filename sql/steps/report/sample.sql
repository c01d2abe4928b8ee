-- The least hashes are a fair sample, and the same one for the same rows.
WITH objects AS NOT MATERIALIZED (SELECT row_hash, granule, class FROM $objects WHERE granule IS NOT NULL)
(FROM objects ORDER BY row_hash ASC LIMIT $size)
UNION
(FROM objects WHERE class IN $classes QUALIFY row_number() OVER (PARTITION BY class ORDER BY row_hash ASC) <= $of_class)
ORDER BY row_hash ASC
