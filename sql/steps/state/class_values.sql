SELECT text, TRY_CAST(text AS $type) FROM unnest($texts::VARCHAR[]) AS classes (text)
