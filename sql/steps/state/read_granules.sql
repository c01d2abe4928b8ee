SELECT granule, digest, point FROM $granules WHERE $where
