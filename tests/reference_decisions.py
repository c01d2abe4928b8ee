"""Decisions by brute force, on top of the reference's relations and regions."""

import math
from copy import copy
from typing import NamedTuple

from reference import TIE, is_missing, text

import rsdb


class Verdict(NamedTuple):
    decision: str | None
    probability: float | None
    size: int
    reason: str
    widened: bool
    neighbors: dict  # By key: the class, the distance or side, and the attributes that differ.
    counts: dict  # By class or union: the region, the support and the size.


def decide(reference, rows, x, min_neighbors):
    objects, decision = reference.objects(rows), reference.decision
    labelled = [y for y in objects if not is_missing(y[decision])]
    is_empty = min_neighbors > 0 and _is_unusually_empty(reference, x)
    if reference.ordered:
        return _by_unions(reference, rows, labelled, x, is_empty)
    near = [y for y in labelled if reference.related(x, y)]
    is_short = len(near) < min_neighbors and not isinstance(reference.relation, rsdb.Equivalence)
    categories = [name for name in reference.attributes if name not in reference.widths and not is_missing(x[name])]
    is_strange = any(all(y[name] != x[name] for y in labelled) for name in categories)
    is_strange |= any(
        max(low - x[name], x[name] - high) > (high - low) * TIE
        for name, (low, high) in reference.ranges.items()
        if not is_missing(x[name])
    )
    is_lacking = is_empty or (is_short and (is_strange or len(labelled) < min_neighbors))
    widened = is_short and not is_lacking
    if widened:
        last = sorted(_distance(reference, x, y) for y in labelled)[:min_neighbors][-1]
        near = [y for y in labelled if _distance(reference, x, y) <= last * TIE]
    classes, counts = [y[decision] for y in near], {}
    for name, members, _ in reference.targets(objects):
        region = reference.region(name, members, classes, classes, True)
        counts[name] = region, sum(cls in members for cls in classes), len(near)
    neighbors = {y["id"]: (text(y[decision]), _distance(reference, x, y), _differs(reference, x, y)) for y in near}
    if not near or is_lacking:
        return Verdict(None, None, len(near), "no_evidence", False, neighbors, counts)
    accepted = {name: support for name, (region, support, _) in counts.items() if region == "POS"}
    best = [name for name, support in accepted.items() if support == max(accepted.values())]
    if len(best) == 1:
        return Verdict(best[0], accepted[best[0]] / len(near), len(near), "decided", widened, neighbors, counts)
    highest = max(support for _, support, _ in counts.values())
    return Verdict(None, highest / len(near), len(near), "conflict", widened, neighbors, counts)


def leave_one_out(reference, rows, min_neighbors):
    """Each labelled object's class, and the decision on it."""
    objects, whole, decision = reference.objects(rows), copy(reference), reference.decision
    whole.window = None
    return [
        (text(x[decision]), decide(whole, [y for y in objects if y is not x], x | {decision: None}, min_neighbors)[0])
        for x in objects
        if not is_missing(x[decision])
    ]


def rates(trials):
    """The deferral and the error of `leave_one_out`."""
    decided = [truth != decision for truth, decision in trials if decision]
    return (len(trials) - len(decided)) / len(trials), sum(decided) / len(decided) if decided else None


def _is_unusually_empty(reference, x):
    def lacks(row):
        if reference.ordered:
            return sum(reference._goodness(row, name) is None for name in reference.attributes)
        return sum(is_missing(row[name]) for name in reference.attributes)

    if 2 * lacks(x) <= len(reference.attributes):
        return False
    as_many = [lacks(row) >= lacks(x) for row in reference.first_objects]
    return not as_many or sum(as_many) / len(as_many) < 0.01


def _by_unions(reference, rows, labelled, x, is_empty):
    decision, objects = reference.decision, reference.objects(rows)
    above, below = [y for y in labelled if reference.related(x, y)], [y for y in labelled if reference.related(y, x)]
    counts = {name: label for (_, name), label in reference.regions(rows, of=[x]).items()}
    neighbors = {}
    for y in above + below:
        side = "both" if y in above and y in below else "above" if y in above else "below"
        neighbors[y["id"]] = text(y[decision]), side, _differs(reference, x, y)
    size = len(above) + len(below)
    if size == 0 or is_empty:
        return Verdict(None, None, size, "no_evidence", False, neighbors, counts)
    classes = {y[decision] for y in labelled} | ({False, True} if reference.boolean else set())
    left = classes.intersection(
        *(members for name, members, _ in reference.targets(objects) if counts[name][0] == "POS")
    )

    def agreeing(cls):
        rank = reference._goodness({decision: cls}, decision)
        ranks = [[reference._goodness(y, decision) for y in cone] for cone in (above, below)]
        return (sum(other >= rank for other in ranks[0]) + sum(other <= rank for other in ranks[1])) / size

    if len(left) == 1:
        return Verdict(text(*left), agreeing(*left), size, "decided", False, neighbors, counts)
    return Verdict(None, max(map(agreeing, classes)), size, "conflict", False, neighbors, counts)


def _gap(reference, x, y, name):
    if reference.ordered:
        a, b = reference._goodness(x, name), reference._goodness(y, name)
        return a is not None and b is not None and a != b
    if isinstance(reference.relation, rsdb.Equivalence):
        return reference._binned(x, name) != reference._binned(y, name)
    gap = reference._gap(x[name], y[name], name)
    return 1 if gap == math.inf else gap


def _differs(reference, x, y):
    return {name for name in reference.attributes if _gap(reference, x, y, name)}


def _distance(reference, x, y):
    gaps, p = [_gap(reference, x, y, name) for name in reference.attributes], getattr(reference.relation, "p", 2)
    return max(gaps) if p == math.inf else sum(gap**p for gap in gaps) ** (1 / p)
