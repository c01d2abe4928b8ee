DROP VIEW IF EXISTS temp.main._rsdb_committed_$id
