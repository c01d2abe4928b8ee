"""Turning the images of rows into points and class indexes. A value that a model cannot take is refused here."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np
import pyarrow as pa

from rsdb.arguments import as_number
from rsdb.db import arrow
from rsdb.db.sql_text import joined, literal
from rsdb.errors import UnfitError
from rsdb.maintenance import row_images
from rsdb.relations import Attribute
from rsdb.settings import types, values
from rsdb.settings.points import Space
from rsdb.state import dictionary
from rsdb.state.classes import MOST_CLASSES, Classes
from rsdb.state.model_state import ModelState

_FEW_TEXTS = 500
_CELLS_AT_A_TIME = 1 << 21  # Memory costs most when it is first touched, so one block of this size is reused.

type Refuse = Callable[[int, Attribute], NoReturn]
"""Raises the error for a flawed value, given its row and its attribute."""


class LongNumbers(Exception):
    """Some columns have outgrown doubles, and the model must be built again with them marked long."""


def points(state: ModelState, read: pa.Table, refuse: Refuse, learn: bool = True) -> np.ndarray:
    """Return the points of rows that were read by `Space.columns_sql`. New words are stored only if `learn`."""
    space, first = state.definition.space, read.schema.get_field_index("c0")
    result = np.empty((len(read), space.width))
    if first < 0:  # The images of deleted rows have no coordinates.
        return result
    columns = read.columns[first : first + space.width]
    if not space.nominal.all() and len(read):
        _fill_numbers(result, space, columns, refuse, learn)
    if len(nominal := np.flatnonzero(space.nominal)) and len(read):
        distinct, indices = _factorize([columns[coordinate] for coordinate in nominal])
        codes = np.append(dictionary.codes(state, distinct, learn), space.missing)
        by_coordinate = indices.reshape(len(nominal), -1)
        _fill(result, nominal, lambda rows: codes[by_coordinate[:, rows].T])
    return result


def _fill_numbers(
    points: np.ndarray, space: Space, columns: list[pa.ChunkedArray], refuse: Refuse, learn: bool
) -> None:
    numeric = np.flatnonzero(~space.nominal)
    step = min(_CELLS_AT_A_TIME // len(numeric) + 1, len(points))
    scratch = np.empty((len(numeric), step))
    for start in range(0, len(points), step):
        numbers = scratch[:, : len(points) - start]
        for row, coordinate in zip(numbers, numeric, strict=True):
            arrow.to_numpy(columns[coordinate].slice(start, step), np.nan, out=row)
        largest = np.fmax(np.fmax.reduce(numbers, axis=1), -np.fmin.reduce(numbers, axis=1))
        for flawed in np.flatnonzero(largest == np.inf):
            refuse(start + int(np.isinf(numbers[flawed]).argmax()), space.attributes[space.owner[numeric[flawed]]])
        # Rounding cannot take a long number past a short one, so a row that is not stored needs no more digits.
        if learn and (largest >= space.exact_below[numeric]).any():
            raise LongNumbers
        space.finish(numbers)
        _fill(points[start : start + step], numeric, lambda rows: scratch[:, rows].T)


def _fill(points: np.ndarray, coordinates: np.ndarray, block: Callable[[slice], np.ndarray]) -> None:
    """Set some coordinates, a cache's worth of rows at a time."""
    step, which = 2**15 // len(coordinates) + 8, slice(None) if len(coordinates) == points.shape[1] else coordinates
    for start in range(0, len(points), step):
        rows = slice(start, min(start + step, len(points)))
        points[rows, which] = block(rows)


def classes(state: ModelState, texts: pa.ChunkedArray, refuse: Refuse) -> tuple[Classes, np.ndarray]:
    """Return the model's classes along with any new ones among the texts, and each text's class index."""
    distinct, indices = _factorize([texts])
    check_class_count(state, len(distinct))
    arriving = distinct.to_pylist()
    decision = state.definition.relation.arrange_decision(state.definition.decision)
    for index, text in enumerate(arriving):
        if not _is_class(decision, text):
            refuse(int((indices == index).argmax()), decision)
    known = Classes.of(state, arriving)
    return known, np.array([*(known.index_of_text[text] for text in arriving), 0])[indices]


def _is_class(decision: Attribute, text: str) -> bool:
    if decision.ranks:
        return text in decision.ranks
    return decision.nominal or not types.is_spelt(decision.type) or as_number(text) is not None


def check_class_count(state: ModelState, count: int) -> None:
    if count > MOST_CLASSES:
        raise UnfitError(
            f'The decision "{state.definition.decision.name}" would have {count:,} classes, and the most is '
            f"{MOST_CLASSES:,}. Is it continuous?\nIf so, cut it into a few classes first."
        )


def refusal(state: ModelState, keys: pa.ChunkedArray) -> Refuse:
    """Return the `Refuse` for rows that are in the model's table."""
    definition = state.definition

    def refuse(row: int, attribute: Attribute) -> NoReturn:
        shown = joined(t"{column:name}::VARCHAR" for column in (definition.key.name, *attribute.columns))
        condition = row_images.in_source(state, keys[row : row + 1])
        key, *found = state.session.rows(t"SELECT {shown} FROM {state.source} WHERE {condition} LIMIT 1")[0]
        raise flawed(attribute, found, f'the row of "{definition.table}" with {definition.key.name} {key}')

    return refuse


def flawed(attribute: Attribute, found: list[str | None], row: str) -> UnfitError:
    shown = " and ".join(f'"{c}" = {literal(value)}' for c, value in zip(attribute.columns, found, strict=True))
    return UnfitError(f"In {row}, {shown} {values.flaw(attribute)[1]}")


def _factorize(columns: list[pa.ChunkedArray]) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct texts of all the columns, and the index of each value among them, or -1 for NULL."""
    chunks = [chunk for column in columns for chunk in column.chunks if len(chunk)]
    if sum(map(len, chunks)) <= _FEW_TEXTS:  # Spares a small command the import of pyarrow.compute.
        texts = [text for chunk in chunks for text in chunk.to_pylist()]
        index = {text: at for at, text in enumerate(dict.fromkeys(text for text in texts if text is not None))}
        return arrow.from_texts(list(index)), np.array([index.get(text, -1) for text in texts], np.int64)
    encoded = pa.chunked_array(chunks).dictionary_encode().chunks
    return encoded[-1].dictionary, arrow.to_numpy(pa.chunked_array([chunk.indices for chunk in encoded]), -1)
