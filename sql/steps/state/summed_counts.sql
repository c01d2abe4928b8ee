SELECT granule, class, cone,
    sum(counts.members)::INTEGER AS members,
    sum(counts.neighbors)::INTEGER AS neighbors,
    sum(counts.region)::TINYINT AS region
FROM $counts AS counts
GROUP BY granule, class, cone
HAVING sum(counts.neighbors) <> 0 OR sum(counts.region) <> 0 OR sum(counts.members) <> 0
