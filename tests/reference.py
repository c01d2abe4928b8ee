"""The definitions by brute force, in plain Python and exact arithmetic. Shares no code with rsdb."""

import math
from bisect import bisect_left
from fractions import Fraction

import rsdb

TIE = 1 + 1e-9


def decimal(number):
    return Fraction(str(number))


def is_missing(value):
    return value is None or value != value


def text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


class Reference:
    """A model over rows that are dicts with the key `id`. Scale and bins are frozen on `first_rows`."""

    def __init__(
        self,
        first_rows,
        attributes,
        relation,
        thresholds,
        window=None,
        decision="class",
        class_thresholds=None,
        positive=None,
    ):
        self.relation, self.thresholds, self.window, self.decision = relation, thresholds, window, decision
        self.class_thresholds = class_thresholds or {}
        self.ordered = isinstance(relation, rsdb.Dominance)
        self.boolean = any(isinstance(row[decision], bool) for row in first_rows)
        self.positive = positive or ("true" if self.boolean else None)
        self.first_objects, self.ranges = self.objects(first_rows), {}
        fuzzy = relation.fuzzy if self.ordered else {}
        parts = {column for pair in fuzzy.values() for column in pair}
        self.attributes = [name for name in attributes if name not in parts] + list(fuzzy)
        self.widths, self.cuts = {}, {}
        for name in attributes:
            seen = sorted(row[name] for row in first_rows if not is_missing(row[name]))
            if not any(isinstance(value, str | bool) for value in seen):
                self.widths[name] = (seen[-1] - seen[0] if seen else 0) or 1
                if seen and seen[0] < seen[-1]:
                    self.ranges[name] = seen[0], seen[-1]
                if bins := getattr(relation, "bins", None):
                    ends = (math.ceil(Fraction(step * len(seen), bins)) for step in range(1, bins))
                    self.cuts[name] = [seen[end - 1] for end in ends if seen]

    def objects(self, rows):
        if not self.window or not rows:
            return list(rows)
        order = self.window.order_by or "id"
        if self.window.rows:
            return sorted(rows, key=lambda row: (row[order], row["id"]))[-self.window.rows :]
        latest = max(row[order] for row in rows)
        return [row for row in rows if row[order] > latest - self.window.duration]

    def related(self, x, y, subset=None):
        """Whether y is in the neighbourhood of x. A subset of the attributes gets no allowance."""
        relation, names = self.relation, self.attributes if subset is None else subset
        if isinstance(relation, rsdb.Equivalence):
            return all(self._binned(x, name) == self._binned(y, name) for name in names)
        if self.ordered:
            share = decimal(relation.credibility) if subset is None else 1
            return sum(self._as_good(y, x, name) for name in names) >= math.ceil(share * len(names))
        gaps = [self._gap(x[name], y[name], name) for name in names]
        if isinstance(relation, rsdb.Tolerance):
            share = decimal(relation.mismatch_share) if subset is None else 0
            return sum(gap > relation.radius * TIE for gap in gaps) <= math.floor(share * (len(names) + 1))
        if relation.p == math.inf:
            return max(gaps, default=0) <= relation.radius * TIE
        return sum(gap**relation.p for gap in gaps) ** (1 / relation.p) <= relation.radius * TIE

    def targets(self, objects):
        """Each class or union: its name, the classes in it, and whether its own cone is the dominated one."""
        classes = {row[self.decision] for row in objects if not is_missing(row[self.decision])}
        classes |= {False, True} if self.boolean else set()
        if not self.ordered:
            return [(text(cls), {cls}, False) for cls in sorted(classes)]
        ranked = sorted(classes, key=lambda cls: self._goodness({self.decision: cls}, self.decision))
        downward = [(f"<={text(cls)}", set(ranked[: i + 1]), True) for i, cls in enumerate(ranked[:-1])]
        return downward + [(f">={text(cls)}", set(ranked[i:]), False) for i, cls in enumerate(ranked) if i]

    def regions(self, rows, of=None, subset=None):
        """{(id, class): (region, support, size)}, for all objects or for the rows `of`."""
        objects = self.objects(rows)
        labelled = [row for row in objects if not is_missing(row[self.decision])]
        targets, result = self.targets(objects), {}
        for x in objects if of is None else of:
            above = [y[self.decision] for y in labelled if self.related(x, y, subset)]
            below = [y[self.decision] for y in labelled if self.related(y, x, subset)] if self.ordered else above
            for name, classes, downward in targets:
                own, other = (below, above) if downward else (above, below)
                against = other if self.ordered and self.relation.upper == "opposite_cone" else own
                region = self.region(name, classes, own, against, is_missing(x[self.decision]))
                result[x["id"], name] = region, sum(cls in classes for cls in own), len(own)
        return result

    def neighbors(self, rows):
        objects = self.objects(rows)
        return sorted((x["id"], y["id"]) for x in objects for y in objects if self.related(x, y))

    def certain(self, rows, subset=None):
        objects, regions = self.objects(rows), self.regions(rows, subset=subset)
        targets = self.targets(objects)
        return {
            x["id"]
            for x in objects
            if not is_missing(x[self.decision])
            and all(regions[x["id"], name][0] == "POS" for name, classes, _ in targets if x[self.decision] in classes)
        }

    def dependency(self, rows):
        labelled = sum(not is_missing(row[self.decision]) for row in self.objects(rows))
        return len(self.certain(rows)) / labelled if labelled else 1

    def summary(self, rows):
        objects, regions, result = self.objects(rows), self.regions(rows), []
        for name, classes, _ in self.targets(objects):
            labels = [regions[x["id"], name][0] for x in objects]
            pos, bnd, neg = map(labels.count, ("POS", "BND", "NEG"))
            members = sum(x[self.decision] in classes for x in objects)
            result.append((name, members, pos, bnd, neg, pos / (pos + bnd) if pos + bnd else None))
        return result

    def region(self, name, classes, own, against, unlabelled):
        """A class opposite the positive one is in POS where the rest would be in NEG, and the reverse."""
        if name in self.class_thresholds or self.ordered or self.positive in (None, name):
            return self._region(self.class_thresholds.get(name, self.thresholds), classes, own, against, unlabelled)
        rest = self._region(self.thresholds, set(own) - classes, own, against, unlabelled)
        return {"POS": "NEG", "BND": "BND", "NEG": "POS"}[rest]

    def _region(self, thresholds, classes, own, against, unlabelled):
        if not own and not self.ordered:
            return "BND"
        alpha, beta, ties = decimal(thresholds.alpha), decimal(thresholds.beta), thresholds.ties
        accepted = rejected = True
        if own:
            p = Fraction(sum(cls in classes for cls in own), len(own))
            accepted = p > alpha if ties in ("defer", "reject") else p >= alpha
        if against:
            p = Fraction(sum(cls in classes for cls in against), len(against))
            rejected = {"decide": p <= beta, "reject": p <= beta, "defer": p < beta, "accept": p < beta or p == 0}[ties]
        if self.ordered and unlabelled and accepted == rejected:
            return "BND"
        return "POS" if accepted else "NEG" if rejected else "BND"

    def _gap(self, a, b, name):
        if is_missing(a) or is_missing(b):
            return (
                0 if getattr(self.relation, "missing", "any") == "any" or is_missing(a) == is_missing(b) else math.inf
            )
        if name in self.widths:
            return float(abs(a - b) / self.widths[name])
        return 0 if a == b else math.inf

    def _binned(self, row, name):
        if is_missing(row[name]):
            return None
        return bisect_left(self.cuts[name], row[name]) if name in self.cuts else row[name]

    def _as_good(self, y, x, name):
        better, worse = self._goodness(y, name), self._goodness(x, name)
        if better is None or worse is None:
            return True
        return better == worse if isinstance(better, str) else better >= worse

    def _goodness(self, row, name):
        sign = -1 if name in self.relation.cost else 1
        if name in self.relation.fuzzy:
            mu, nu = (row[column] for column in self.relation.fuzzy[name])
            if is_missing(mu) or is_missing(nu):
                return None
            return sign * round(mu - nu, 9), sign * round(mu + nu, 9)
        value = row[name]
        if is_missing(value):
            return None
        if name in self.relation.order:
            return sign * self.relation.order[name].index(value)
        return value if isinstance(value, str) else sign * value
