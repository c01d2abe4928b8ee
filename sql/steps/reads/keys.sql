SELECT list(id ORDER BY id) FROM $regions WHERE class = $target AND region IN $wanted
