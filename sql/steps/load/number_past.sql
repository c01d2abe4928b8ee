-- With `false`, the value that is set is the next one given out, so no number is skipped.
SELECT setval($sequence, greatest(nextval($sequence), least(coalesce(max($key::BIGINT), 0), 9223372036854775806) + 1), false)
FROM $rows
