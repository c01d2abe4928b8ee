SELECT text, TRY_CAST(text AS INTERVAL) FROM unnest($texts::VARCHAR[]) AS classes (text)
