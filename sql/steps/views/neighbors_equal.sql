SELECT x.id, y.id AS neighbor FROM $objects AS x JOIN $objects AS y USING (granule)
