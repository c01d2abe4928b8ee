SELECT class, region, if(size = 0, $bins, least(support * $bins // size, $bins - 1)), count(*)
FROM $regions
WHERE class IN $names
GROUP BY ALL
