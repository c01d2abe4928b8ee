SELECT granule, class, members FROM $counts WHERE class > 0 AND members > 0
