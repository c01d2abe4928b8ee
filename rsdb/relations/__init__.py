"""When one object is in another's neighbourhood. One file per relation."""

from rsdb.relations.attribute import Attribute
from rsdb.relations.base import RELATIONS, Relation
from rsdb.relations.dominance import Dominance
from rsdb.relations.equivalence import Equivalence
from rsdb.relations.neighborhood import Neighborhood
from rsdb.relations.tolerance import Tolerance

__all__ = ["RELATIONS", "Attribute", "Dominance", "Equivalence", "Neighborhood", "Relation", "Tolerance"]
