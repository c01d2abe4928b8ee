"""rsdb's reducts and decisions as scikit-learn estimators. Each fit is a model in a database in memory."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

import rsdb
from rsdb.decisions import verdicts
from rsdb.errors import listed
from rsdb.io.memory import as_values
from rsdb.relations import Relation
from rsdb.state.classes import Classes

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import _safe_indexing, check_array, check_consistent_length, column_or_1d
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('rsdb.sklearn needs scikit-learn: install rsdb with its extra "sklearn".') from error

__all__ = ["ReductSelector", "ThreeWayClassifier"]

Columns = Sequence[str | int]


class InputError(rsdb.Error, ValueError):
    """scikit-learn's callers expect a `ValueError`."""


class _Fitted:
    """The training rows, and the model on them. A connection cannot be pickled, so a copy builds it again."""

    def __init__(self, columns: dict[str, Any], y: np.ndarray, options: dict[str, Any]) -> None:
        self.names, self.options = list(columns), options
        self.key, self.decision = (_unused(name, self.names) for name in ("id", "class"))
        labels = y.tolist() if y.dtype.kind in "OU" else y
        self.columns = {self.key: np.arange(len(y)), **columns, self.decision: labels}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "model"}

    @cached_property
    def model(self) -> rsdb.Model:
        db = rsdb.connect(":memory:")
        db.load("training", self.columns, key=self.key)
        return db.create_model(
            "training", self.decision, attributes=self.names, max_stored_pairs=0, keep_changes=0, **self.options
        )


class _Estimator(BaseEstimator):
    relation: Relation | None
    thresholds: rsdb.Thresholds | None
    nominal: Columns | None
    scale: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def _fit(self, X: Any, y: Any, **options: Any) -> tuple[_Fitted, np.ndarray]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        columns = self._columns(X, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        check_consistent_length(columns[0], y)
        names = list(getattr(self, "feature_names_in_", [f"x{number}" for number in range(len(columns))]))
        categorical = [name for name, c in zip(names, columns, strict=True) if str(c.dtype) == "category"]
        options |= {"nominal": [*categorical, *_named(self.nominal, names)], "scale": self.scale}
        options |= {"relation": self.relation, "thresholds": self.thresholds}
        if len(set(map(str.lower, names))) < len(names):
            raise InputError(f"The columns {listed(names)} do not all differ, letter case aside. Rename some.")
        # Copies, as the caller may change the arrays before a pickled model is built again.
        values = (as_values(c.copy() if hasattr(c, "copy") else c) for c in columns)
        return _Fitted(dict(zip(names, values, strict=True)), y.copy(), options), y

    def _columns(self, X: Any, reset: bool) -> list[Any]:
        """A frame's columns keep their types, and a mixture of numbers and text stays one."""
        if not (_is_frame(X) and min(X.shape) > 0):
            is_mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"
            X = np.array(X, object) if is_mixed else X
            return list(validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan").T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return [_safe_indexing(X, number, axis=1) for number in range(X.shape[1])]


class ThreeWayClassifier(ClassifierMixin, _Estimator):
    """`Model.decide` as a classifier. The settings are those of `create_model` and `decide`.

    `decide` gives None for a deferred row. `predict` gives the label `deferred`, or if that is None
    the most probable class, since scikit-learn's scores expect a class for every row.
    """

    def __init__(
        self,
        relation: Relation | None = None,
        thresholds: rsdb.Thresholds | None = None,
        *,
        class_thresholds: Mapping[Any, rsdb.Thresholds] | None = None,
        min_neighbors: int = 10,
        nominal: Columns | None = None,
        scale: str = "minmax",
        deferred: Any = None,
    ) -> None:
        self.relation, self.thresholds, self.class_thresholds = relation, thresholds, class_thresholds
        self.min_neighbors, self.nominal, self.scale, self.deferred = min_neighbors, nominal, scale, deferred

    def fit(self, X: Any, y: Any) -> Self:
        fitted, y = self._fit(X, y, class_thresholds=self.class_thresholds)
        self.classes_, first, members = np.unique(y, return_index=True, return_counts=True)
        state = fitted.model._stored()
        examples = state.session.rows("decisions/classes_of", objects=state.table("objects"), keys=first.tolist())
        classes = Classes.of(state)
        self._index_at = np.zeros(len(classes.code_at), int)  # By a class's place: its index in `classes_`.
        self._index_at[classes.index_of_code[[code for (code,) in examples]]] = np.arange(len(first))
        self._fitted, self.class_prior_ = fitted, members / len(y)
        return self

    @property
    def model_(self) -> rsdb.Model:
        """For `explain`, `evaluate`, `tune` and the like. Its keys are the training rows' positions."""
        return self._fitted.model

    def decide(self, X: Any) -> np.ndarray:
        """Each row's class, or None where it is deferred."""
        found = self._verdicts(X)
        decisions = self.classes_[self._index_at[found.place]].astype(object)
        decisions[found.place == 0] = None
        return decisions

    def predict(self, X: Any) -> np.ndarray:
        found = self._verdicts(X)
        likeliest = np.where(found.size > 0, self._index_at[found.likeliest], self.class_prior_.argmax())
        if self.deferred is None:
            return self.classes_[likeliest]
        is_alike = isinstance(self.deferred, str) == (self.classes_.dtype.kind == "U")
        labels = np.append(self.classes_.astype(self.classes_.dtype if is_alike else object), [self.deferred])
        return labels[np.where(found.place > 0, likeliest, -1)]

    @available_if(lambda self: not isinstance(self.relation, rsdb.Dominance))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classes' shares of the objects that a row is judged on; with no such object, of all."""
        _, given, evidence = self._evidence(X)
        cells = evidence.cones[0].take(given.rows)
        counts = np.zeros((len(given.rows), len(self.classes_)))
        counts[cells.rows, self._index_at[cells.columns]] = cells.counts
        counts[~counts.any(axis=1)] = self.class_prior_
        return counts / counts.sum(axis=1, keepdims=True)

    def _evidence(self, X: Any) -> Any:
        check_is_fitted(self)
        columns = self._columns(X, reset=False)
        return self.model_._evidence(dict(zip(self._fitted.names, columns, strict=True)), self.min_neighbors)

    def _verdicts(self, X: Any) -> verdicts.Verdicts:
        state, given, evidence = self._evidence(X)
        return verdicts.judge(state.definition, Classes.of(state).present, evidence).take(given.rows)


class ReductSelector(SelectorMixin, _Estimator):
    """Keeps the columns of `Model.reduct`. `reduct_` names them in the order added. A frame stays a frame."""

    def __init__(
        self,
        relation: Relation | None = None,
        thresholds: rsdb.Thresholds | None = None,
        *,
        measure: str = "dependency",
        loss: float = 0,
        include: Columns | None = None,
        max_attributes: int | None = None,
        nominal: Columns | None = None,
        scale: str = "minmax",
    ) -> None:
        self.relation, self.thresholds, self.measure, self.loss = relation, thresholds, measure, loss
        self.include, self.max_attributes, self.nominal, self.scale = include, max_attributes, nominal, scale

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        fitted, _ = self._fit(X, y)
        model, include = fitted.model, _named(self.include, fitted.names)
        self.reduct_ = model.reduct(self.measure, self.loss, include, self.max_attributes)
        kept = (a.columns for a in model._stored().definition.attributes if a.name in self.reduct_)
        self.support_ = np.isin(fitted.names, [column for columns in kept for column in columns])
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        if not _is_frame(X):
            return super().transform(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return _safe_indexing(X, np.flatnonzero(self.support_), axis=1)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def _named(columns: Columns | None, names: list[str]) -> list[str]:
    """Columns that were given by name or by position."""
    given = [] if columns is None else [columns] if isinstance(columns, str) else columns
    if beyond := [c for c in given if not isinstance(c, str) and not -len(names) <= c < len(names)]:
        raise InputError(f"X has {len(names)} columns, so it has no column {listed(beyond)}. Count them from 0.")
    return [column if isinstance(column, str) else names[column] for column in given]


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"_{name}", taken) if name in map(str.lower, taken) else name
