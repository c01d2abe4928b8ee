"""A model's calls that describe it to people: rules and the report."""

from rsdb.model.handle import Handle


class Presenting(Handle):
    pass
