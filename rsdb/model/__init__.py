"""A model: the rough sets of one table, kept current. Each file here holds one group of its calls."""

from rsdb.db.locking import taking_turns
from rsdb.model.deciding import Deciding
from rsdb.model.presenting import Presenting
from rsdb.model.reading import Reading
from rsdb.model.reducing import Reducing
from rsdb.model.upkeep import Upkeep
from rsdb.model.writing import Writing


@taking_turns
class Model(Writing, Reading, Reducing, Deciding, Presenting, Upkeep):
    """A handle that holds only a name: every call reads the model's state from the database.

    *Rows* are a frame, an Arrow table, a DuckDB relation, a list of dicts, a dict of columns or a
    file's path; further keywords say how to read a file. A class is given as its value or its text.
    """
