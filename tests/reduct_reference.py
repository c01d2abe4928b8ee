"""Reducts by brute force, straight from their definitions. Shares no code with rsdb."""

from copy import copy
from functools import cache
from itertools import combinations

from reference import decimal, is_missing


class Reducts:
    """The reducts of a `Reference` on some rows. Subsets are lists of names."""

    def __init__(self, reference, rows, attributes, measure="dependency", loss=0, include=()):
        reference = _remembering(reference)
        self.reference, self.attributes, self.measure = reference, attributes, measure
        self.include = [name for name in attributes if name in include]
        self.rows = [row for row in reference.objects(rows) if not is_missing(row[reference.decision])]
        self.opposed = [(x, y) for x in self.rows for y in self.rows if self._opposes(x, y)]
        self._certain = cache(lambda subset: reference.certain(self.rows, subset))
        self._conflicts = cache(
            lambda subset: {(x["id"], y["id"]) for x, y in self.opposed if reference.related(x, y, subset)}
        )
        whole = len(self._certain(None) & self.certain(attributes)) if measure == "dependency" else self.lost([])
        self.allowed = decimal(loss) * whole

    def certain(self, subset):
        return self._certain(self._ordered(subset))

    def conflicts(self, subset):
        return self._conflicts(self._ordered(subset))

    def lost(self, subset):
        if self.measure == "entropy":
            return len(self.conflicts(subset) - self._conflicts(None))
        return len((self._certain(None) & self.certain(self.attributes)) - self.certain(subset))

    def suffices(self, subset):
        return self.lost(subset) <= self.allowed

    def is_reduct(self, subset):
        needed = all(name in self.include or not self.suffices(without(subset, name)) for name in subset)
        return set(self.include) <= set(subset) and len(set(subset)) == len(subset) and self.suffices(subset) and needed

    def greedy(self, start=None):
        chosen = list(self.include if start is None else start)
        while not self.suffices(chosen):
            options = [[*chosen, name] for name in self.attributes if name not in chosen]
            chosen = min(options, key=lambda subset: (self.lost(subset), len(self.conflicts(subset))))
        while not self.is_reduct(chosen):
            for name in chosen[::-1]:
                if name not in self.include and self.suffices(without(chosen, name)):
                    chosen = without(chosen, name)
        return chosen

    def core(self):
        return [name for name in self.attributes if not self.suffices(without(self.attributes, name))]

    def every(self):
        sizes = range(len(self.attributes) + 1)
        return [list(some) for size in sizes for some in combinations(self.attributes, size) if self.is_reduct(some)]

    def _ordered(self, subset):
        return tuple(name for name in self.attributes if name in subset)

    def _opposes(self, x, y):
        decision = self.reference.decision
        if self.reference.ordered:
            return self.reference._goodness(y, decision) < self.reference._goodness(x, decision)
        return x[decision] != y[decision]


def without(subset, name):
    return [other for other in subset if other != name]


def _remembering(reference):
    """A copy that judges each pair once under each subset."""
    known, result = {}, copy(reference)

    def related(x, y, subset=None):
        if (key := (x["id"], y["id"], subset)) not in known:
            known[key] = reference.related(x, y, subset)
        return known[key]

    result.related = related
    return result
