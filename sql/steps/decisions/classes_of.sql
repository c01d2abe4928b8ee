SELECT class FROM $objects WHERE id IN $keys ORDER BY list_position($keys, id) ASC
