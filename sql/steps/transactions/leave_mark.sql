-- Tells later whether a transaction that rsdb does not end has committed.
CREATE OR REPLACE TEMP VIEW _rsdb_committed_$id AS SELECT 1
