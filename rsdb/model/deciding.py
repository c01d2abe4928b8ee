"""A model's calls that judge new rows, and how well it does so."""

from rsdb.model.handle import Handle


class Deciding(Handle):
    pass
