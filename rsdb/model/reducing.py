"""A model's calls for reducts."""

from rsdb.model.handle import Handle


class Reducing(Handle):
    pass
