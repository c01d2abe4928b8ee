SELECT ordinal FROM $rows QUALIFY position::$position_type > max(position::$position_type) OVER () - $duration
