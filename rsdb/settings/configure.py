"""Changes the definition of a model that exists."""

from rsdb.db.session import Session
from rsdb.db.tables import Table
from rsdb.errors import Error, listed
from rsdb.relations import Relation
from rsdb.settings import create
from rsdb.settings.definition import Definition
from rsdb.settings.policy import Policy, check_costs


def configured(
    session: Session, table: Table, current: Definition, relation: Relation | None, policy: Policy
) -> Definition:
    """Return the definition with the given settings, on the same scale."""
    definition = current
    if relation is not None and relation != current.relation:
        definition = create.with_relation(
            session, table, create.retyped(current, table), create.checked_relation(relation)
        )
    changes_targets = definition.relation.targets.is_ordered != current.relation.targets.is_ordered
    if changes_targets and current.class_thresholds and policy.class_thresholds is None:
        raise Error(
            f'Model "{current.name}" has thresholds for {listed(current.class_thresholds)}, which the new '
            "relation does not have: dominance has unions, and the others have classes.\n"
            "Give new class_thresholds with it, or {} for none."
        )
    definition = policy.applied_to(session, table.sql, definition)
    # A model that has lopsided costs already can still change its other settings. Its status reports them.
    if changes_targets or _labelling(definition) != _labelling(current):
        check_costs(session, table.sql, definition)
    return definition


def _labelling(definition: Definition) -> tuple[object, ...]:
    return definition.thresholds, definition.thresholds.costs, definition.class_thresholds, definition.positive
