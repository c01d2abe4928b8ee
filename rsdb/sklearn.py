"""rsdb's reducts and decisions as scikit-learn estimators. Each fit is a model in a database in memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import rsdb
from rsdb.arguments import several
from rsdb.db.sql_text import render
from rsdb.errors import listed
from rsdb.io.memory import as_values
from rsdb.relations import Relation
from rsdb.settings import values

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

type Columns = Sequence[str | int]


class InputError(rsdb.Error, ValueError):
    """Reports bad data or settings as the `ValueError` that scikit-learn's callers expect."""


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except rsdb.Error as error:
        raise InputError(str(error)) from None


class _Fitted:
    """Holds the training rows and the model on them. A connection cannot be pickled, so a copy builds them again."""

    def __init__(self, columns: dict[str, Any], y: np.ndarray, options: dict[str, Any]) -> None:
        self.names, self.options = list(columns), options
        self.key, self.decision = (_unused(name, self.names) for name in ("id", "class"))
        labels = y.tolist() if y.dtype.kind in "OU" else y
        self.columns = {self.key: np.arange(len(y)), **columns, self.decision: labels}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("db", "model")}

    @cached_property
    def db(self) -> rsdb.Database:
        db = rsdb.connect(":memory:")
        db.load("training", self.columns, key=self.key)
        return db

    @cached_property
    def model(self) -> rsdb.Model:
        return self.db.create_model(
            "training", self.decision, attributes=self.names, max_stored_pairs=0, keep_changes=0, **self.options
        )

    def classes_at(self, rows: list[int]) -> list[str]:
        """Return the classes of the training rows at those positions, as the model spells them."""
        text = values.text(self.model.definition.decision)
        texts = dict(
            self.db.execute(render(t"SELECT {self.key:name}, {text} FROM training WHERE {self.key:name} IN {rows}"))
        )
        return [texts[row] for row in rows]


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
        # The caller may change the arrays before a pickled model is built again, so they are copied.
        copies = (as_values(c.copy() if hasattr(c, "copy") else c) for c in columns)
        return _Fitted(dict(zip(names, copies, strict=True)), y.copy(), options), y

    def _columns(self, X: Any, reset: bool) -> list[Any]:
        """Split X into columns. A frame's columns keep their types, and numbers beside text stay numbers."""
        if not (_is_frame(X) and min(X.shape) > 0):
            is_mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"
            X = np.array(X, object) if is_mixed else X
            return list(validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan").T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return [_safe_indexing(X, number, axis=1) for number in range(X.shape[1])]


class ThreeWayClassifier(ClassifierMixin, _Estimator):
    """Classifies rows with `Model.decide`.

    Args:
        relation: As for `create_model`, and so are `thresholds`, `class_thresholds`, `positive`, `min_neighbors`
            and `scale`.
        nominal: The columns, by name or position, whose numbers are only codes.
        deferred: The label that `predict` gives a deferred row. If it is None, such a row gets its most probable
            class, because scikit-learn's scores expect a class for every row.

    >>> classifier = ThreeWayClassifier(rsdb.Equivalence()).fit([[0], [0], [1]], ["a", "b", "b"])
    >>> classifier.decide([[0], [1]]).tolist()
    [None, 'b']
    """

    def __init__(
        self,
        relation: Relation | None = None,
        thresholds: rsdb.Thresholds | None = None,
        *,
        class_thresholds: Mapping[Any, rsdb.Thresholds] | None = None,
        positive: Any = None,
        min_neighbors: int | None = None,
        nominal: Columns | None = None,
        scale: str = "minmax",
        deferred: Any = None,
    ) -> None:
        self.relation, self.thresholds, self.class_thresholds = relation, thresholds, class_thresholds
        self.positive, self.min_neighbors = positive, min_neighbors
        self.nominal, self.scale, self.deferred = nominal, scale, deferred

    def fit(self, X: Any, y: Any) -> Self:
        """Build a model on the rows of `X`, whose classes are `y`. Bad settings raise a `ValueError`."""
        with _as_input_errors():
            fitted, y = self._fit(
                X, y, class_thresholds=self.class_thresholds, positive=self.positive, min_neighbors=self.min_neighbors
            )
            classes, first, members = np.unique(y, return_index=True, return_counts=True)
            self._class_texts = fitted.classes_at(first.tolist())
        self._fitted, self.classes_, self.class_prior_ = fitted, classes, members / len(y)
        return self

    @property
    def model_(self) -> rsdb.Model:
        """The model, for `explain`, `evaluate`, `tune` and the like. Its keys are the training rows' positions."""
        return self._fitted.model

    def decide(self, X: Any) -> np.ndarray:
        """Return each row's class, or None where the row is deferred."""
        decisions = self._indexes(self._decide(X, details=False)["decision"])
        return np.append(self.classes_.astype(object), [None])[decisions]

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class. A deferred row gets the label `deferred`, or else its most probable class."""
        if self.deferred is None:
            likeliest = self._indexes(self._decide(X, details=True)["likeliest"])
            return self.classes_[np.where(likeliest >= 0, likeliest, self.class_prior_.argmax())]
        decisions = self._indexes(self._decide(X, details=False)["decision"])
        is_alike = isinstance(self.deferred, str) == (self.classes_.dtype.kind == "U")
        labels = np.append(self.classes_.astype(self.classes_.dtype if is_alike else object), [self.deferred])
        return labels[decisions]

    @available_if(lambda self: not (isinstance(self.relation, Relation) and self.relation.targets.is_ordered))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the classes' shares of the objects that each row is judged on, or with no evidence of all objects."""
        supports = self._decide(X, details=True)["supports"].combine_chunks()
        rows = np.repeat(np.arange(len(supports)), np.diff(supports.offsets))
        counts = np.zeros((len(supports), len(self.classes_)))
        counts[rows, self._indexes(supports.keys)] = supports.items
        counts[~counts.any(axis=1)] = self.class_prior_
        return counts / counts.sum(axis=1, keepdims=True)

    def _decide(self, X: Any, details: bool) -> pa.Table:
        check_is_fitted(self)
        rows = dict(zip(self._fitted.names, self._columns(X, reset=False), strict=True))
        min_neighbors = None if self.min_neighbors == "auto" else self.min_neighbors
        with _as_input_errors():
            return self.model_.decide(rows, min_neighbors, details=details).to_arrow_table()

    def _indexes(self, texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Return the index of each class in `classes_`, or -1 for NULL."""
        return np.asarray(pc.index_in(texts, pa.array(self._class_texts, texts.type)).fill_null(-1))


class ReductSelector(SelectorMixin, _Estimator):
    """Keeps the columns of `Model.reduct`. After `fit`, `reduct_` names them in the order added.

    Args:
        relation: As for `create_model`, and so are `thresholds`, `positive` and `scale`.
        measure: As for `Model.reduct`, and so are `loss` and `max_attributes`.
        include: The columns, by name or position, that the reduct must have.
        nominal: The columns, by name or position, whose numbers are only codes.
    """

    def __init__(
        self,
        relation: Relation | None = None,
        thresholds: rsdb.Thresholds | None = None,
        *,
        positive: Any = None,
        measure: str = "dependency",
        loss: float = 0,
        include: Columns | None = None,
        max_attributes: int | None = None,
        nominal: Columns | None = None,
        scale: str = "minmax",
    ) -> None:
        self.relation, self.thresholds, self.measure, self.loss = relation, thresholds, measure, loss
        self.positive = positive
        self.include, self.max_attributes, self.nominal, self.scale = include, max_attributes, nominal, scale

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Find a reduct of the columns of `X`, given the classes `y`. Bad settings raise a `ValueError`."""
        with _as_input_errors():
            fitted, _ = self._fit(X, y, positive=self.positive)
            model, include = fitted.model, _named(self.include, fitted.names)
            self.reduct_ = model.reduct(self.measure, self.loss, include, self.max_attributes)
        kept = (attribute.columns for attribute in model.definition.attributes if attribute.name in self.reduct_)
        self.support_ = np.isin(fitted.names, [column for columns in kept for column in columns])
        return self

    def transform(self, X: Any) -> Any:
        """Return the reduct's columns of `X`. A frame stays a frame."""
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
    """Return the names of columns that were given by name or by position."""
    given, positions = several(columns), range(-len(names), len(names))
    if beyond := [c for c in given if not (isinstance(c, str) or (isinstance(c, Integral) and c in positions))]:
        raise InputError(f"X has {len(names)} columns, so it has no column {listed(beyond)}. Count them from 0.")
    return [column if isinstance(column, str) else names[column] for column in given]


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"_{name}", taken) if name in map(str.lower, taken) else name
