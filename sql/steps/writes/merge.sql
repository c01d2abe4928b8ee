MERGE INTO $table AS present
USING $rows AS given ON given.$key::$key_type = present.$key $collation
WHEN MATCHED THEN $update
$otherwise
