"""When to update a model: the freshness policy, and an adapter for each way of writing."""
