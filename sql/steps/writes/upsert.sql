MERGE INTO $table AS present
USING $rows AS given ON given.$key::$key_type = present.$key $collation
WHEN MATCHED THEN $update
WHEN NOT MATCHED THEN INSERT BY NAME
