-- In place: deleted rows would stay in the way of every scan until a checkpoint drops them.
MERGE INTO $counts AS stored
USING $rows AS new ON stored.granule = new.granule AND stored.class = new.class AND stored.cone = new.cone AND $near
WHEN MATCHED AND new.size < 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET
    members = new.members, neighbors = new.neighbors, support = new.support, size = new.size, region = new.region
WHEN NOT MATCHED THEN INSERT
