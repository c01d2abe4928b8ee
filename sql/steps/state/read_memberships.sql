SELECT $x, $y FROM $memberships WHERE $y IN (FROM $among)
