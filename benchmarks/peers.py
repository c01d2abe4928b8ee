"""Exact peers, which work in memory and store nothing: neighbours counted by class, and the nearest neighbours."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pyarrow as pa
from scipy.spatial import cKDTree
from sklearn.neighbors import KDTree, NearestNeighbors
from threadpoolctl import ThreadpoolController

TIE = 1 + 1e-9
WORKERS = 2
NEAREST = 10
_BLAS = ThreadpoolController().select(user_api="blas")


def scaled(rows):
    """A table's points, and its classes as numbers. Numbers are on the min-max scale; categories lie 1,000 apart."""
    columns = []
    for column, is_nominal in zip(rows.columns[1:-1], nominal(rows), strict=True):
        values = (_codes(column) * 1000 if is_nominal else column.to_numpy()).astype(float)
        low, high = np.nanmin(values), np.nanmax(values)
        columns.append(values if is_nominal else (values - low) / (high - low or 1))
    return np.column_stack(columns), _codes(rows["class"])


def nominal(rows):
    return np.array([pa.types.is_string(kind) for kind in rows.schema.types[1:-1]])


def one_hot(points, nominal):
    """Points on which two categories lie 1 apart, as they do when a row is widened."""
    columns = [points[:, ~nominal]]
    for codes in points[:, nominal].T[:, :, None]:
        columns.append((codes == np.unique(codes[~np.isnan(codes)])) / np.sqrt(2) + 0 * codes)
    return np.hstack(columns)


def _codes(column):
    return column.combine_chunks().dictionary_encode().indices.to_numpy(zero_copy_only=False)


def scipy_counts(queries, points, classes, radius):
    """One tree per class."""
    trees = (cKDTree(points[classes == cls]) for cls in np.unique(classes))
    return [tree.query_ball_point(queries, radius * TIE, return_length=True, workers=WORKERS) for tree in trees]


def new_pairs(counts, old, new, *settings):
    """Only the pairs that an insertion adds: new rows against all, and old rows against the new."""
    everything = map(np.concatenate, zip(old, new, strict=True))
    return counts(new[0], *everything, *settings), counts(old[0], *new, *settings)


def in_threads(peer):
    """The peer with its queries shared among the cores, in place of any threads of BLAS."""

    def shared(queries, *rest):
        with _BLAS.limit(limits=1), ThreadPoolExecutor(WORKERS) as pool:
            return list(pool.map(lambda some: peer(some, *rest), np.array_split(queries, min(WORKERS, len(queries)))))

    return shared


def sklearn_counts(queries, points, classes, radius):
    """One tree per class."""
    trees = [KDTree(points[classes == cls]) for cls in np.unique(classes)]
    return in_threads(lambda some: [each.query_radius(some, radius * TIE, count_only=True) for each in trees])(queries)


def sql_counts(queries, points, classes, radius):
    """A join in DuckDB, with a band on the first attribute for its range join to use."""
    x, y = (pa.table({f"a{j}": column for j, column in enumerate(each.T)}) for each in (queries, points))
    x, y = x.append_column("id", pa.array(np.arange(len(x)))), y.append_column("class", pa.array(classes))
    squares = " + ".join(f"(x.a{j} - y.a{j}) * (x.a{j} - y.a{j})" for j in range(points.shape[1]))
    limit = f"'{radius * TIE!r}'::DOUBLE"
    related = f"y.a0 BETWEEN x.a0 - {limit} AND x.a0 + {limit} AND {squares} <= {limit} * {limit}"
    with duckdb.connect() as connection:
        return connection.sql(f"SELECT id, class, count(*) FROM x JOIN y ON {related} GROUP BY ALL").to_arrow_table()


def product_counts(queries, points, classes, radius):
    order, starts = _by_class(classes)
    blocks = _squared_distances(queries, points[order])
    return np.concatenate([_per_class(block <= (radius * TIE) ** 2, starts) for block in blocks])


def scipy_nearest(queries, points, classes):
    return classes[cKDTree(points).query(queries, NEAREST, workers=WORKERS)[1]]


def sklearn_nearest(queries, points, classes):
    """By its compiled matrix product, which beats a tree on many attributes."""
    return classes[NearestNeighbors(algorithm="brute").fit(points).kneighbors(queries, NEAREST, False)]


def product_nearest(queries, points, classes):
    blocks = _squared_distances(queries, points)
    return classes[np.concatenate([block.argpartition(NEAREST, axis=1)[:, :NEAREST].copy() for block in blocks])]


def _squared_distances(queries, points):
    """As a blocked matrix product, in doubles. Missing values take a wider product."""
    if np.isnan(points).any() or np.isnan(queries).any():
        x, y = np.nan_to_num(queries), np.nan_to_num(points)
        left = np.hstack([x * x, -2 * x, ~np.isnan(queries)])
        right = np.hstack([~np.isnan(points), y, y * y])
    else:
        left = np.column_stack([-2 * queries, (queries**2).sum(axis=1), np.ones(len(queries))])
        right = np.column_stack([points, np.ones(len(points)), (points**2).sum(axis=1)])
    right = np.ascontiguousarray(right.T)
    return (left[start : start + 256] @ right for start in range(0, len(left), 256))


def matrix_counts(queries, points, classes, fails, allowance, converse=False):
    """The papers' method: a relation matrix, a block at a time. `fails(j, x, y)` judges one attribute.

    With `converse` it also sums the matrix's columns, which gives the other cone of a dominance relation.
    """
    order, starts = _by_class(classes)
    columns, step = np.ascontiguousarray(points[order].T), max(2**19 // len(points), 1)
    counts, transposed = [], np.zeros((classes.max() + 1, len(points)), int)
    for start in range(0, len(queries), step):
        block = queries[start : start + step]
        failures = np.zeros((len(block), len(points)), np.uint8 if len(columns) < 256 else np.uint16)
        for j, column in enumerate(columns):
            failures += fails(j, block[:, j, None], column).view(np.uint8)
        related = failures <= allowance
        counts.append(_per_class(related, starts))
        for cls in np.unique(own := classes[np.arange(start, start + len(block)) % len(classes)]) if converse else ():
            transposed[cls] += related[own == cls].sum(axis=0, dtype=np.int32)
    return np.concatenate(counts), transposed


def mismatches(limits):
    return lambda j, x, y: abs(y - x) > limits[j]


def worse(nominal):
    return lambda j, x, y: abs(y - x) > 0 if nominal[j] else y < x


def _by_class(classes):
    order = np.argsort(classes, kind="stable")
    return order, np.unique(classes[order], return_index=True)[1]


def _per_class(related, starts):
    return np.add.reduceat(related.view(np.uint8), starts, axis=1, dtype=np.int32)
