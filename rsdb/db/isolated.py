"""DuckDB reads an unknown table name as a variable of its caller, so users' SQL is called from here, which has none."""


def _rsdb_call(_rsdb_method, /, *_rsdb_arguments):  # type: ignore[no-untyped-def]  # An import would be a variable.
    return _rsdb_method(*_rsdb_arguments)
