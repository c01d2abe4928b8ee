SELECT text FROM unnest($texts) AS classes (text) ORDER BY TRY_CAST(text AS $type) ASC, text ASC
