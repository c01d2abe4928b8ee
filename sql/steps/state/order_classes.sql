-- Whole numbers in text can round to one double.
SELECT text FROM unnest($texts) AS classes (text)
ORDER BY TRY_CAST(text AS $type) ASC, TRY_CAST(text AS HUGEINT) ASC, text ASC
