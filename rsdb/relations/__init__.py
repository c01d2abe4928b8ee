"""When one object is in another's neighbourhood. One file per relation."""

from rsdb.relations.attribute import Attribute
from rsdb.relations.base import Relation
from rsdb.relations.dominance import Dominance
from rsdb.relations.equivalence import Equivalence
from rsdb.relations.neighborhood import Neighborhood
from rsdb.relations.tolerance import Tolerance

RELATIONS: dict[str, type[Relation]] = {
    relation.__name__.lower(): relation for relation in (Neighborhood, Tolerance, Equivalence, Dominance)
}

__all__ = ["RELATIONS", "Attribute", "Dominance", "Equivalence", "Neighborhood", "Relation", "Tolerance"]
