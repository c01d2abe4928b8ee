SELECT if(table_schema = 'main', table_name, table_schema || '.' || table_name)
FROM information_schema.tables
WHERE table_catalog = $catalog AND table_schema <> '_rsdb'
ORDER BY ALL ASC
