SELECT id, name AS class, $measure, list_select($attributes, differs) AS differs
FROM $objects AS objects
JOIN $near AS near USING (granule)
JOIN $classes AS classes ON classes.code = objects.class
ORDER BY $measure ASC, len(near.differs) ASC, id ASC
