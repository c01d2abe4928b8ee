SELECT granule, class, cone, members, neighbors FROM $counts WHERE $where
