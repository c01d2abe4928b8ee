"""Projects objects onto a plane, which is turned so that one class lies to the right."""

from collections.abc import Sequence

import numpy as np

from rsdb.relations import Attribute

_COMMONEST = 8  # The values of a nominal attribute that get a feature of their own.
_MOST_FEATURES = 200
_JITTER = 0.012


class Projector:
    """Maps a sample of objects. Numbers count by their ranks, so units and outliers do not shape the map."""

    def __init__(self, points: np.ndarray, attributes: Sequence[Attribute]) -> None:
        blocks = [_features(column, each.nominal) for column, each in zip(points.T, attributes, strict=True)]
        self._names = [attribute.name for attribute in attributes]
        self._owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self._features = np.hstack(blocks)
        self._features -= self._features.mean(axis=0)

    def towards(self, members: np.ndarray, labelled: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return each object's position, and the attributes that weigh most from left to right.

        The horizontal axis is a ridge regression on membership. The vertical axis is the first principal component
        of what that leaves unexplained.
        """
        excess = (members - members.sum() / max(labelled.sum(), 1)) * labelled
        covariance = excess @ self._features
        used = np.argsort(-abs(covariance), kind="stable")[:_MOST_FEATURES]
        features = self._features[:, used]
        ridge = (len(features) / 20 + len(used)) * np.eye(len(used))
        weights = np.linalg.solve(features.T @ features + ridge, covariance[used])
        across = _unit(features @ weights)
        rest = features - np.outer(across, across @ features)
        upwards = _unit(rest @ np.linalg.eigh(rest.T @ rest).eigenvectors[:, -1])

        positions = np.column_stack([across, upwards])
        positions = (positions - positions.mean(axis=0)) / np.maximum(np.ptp(positions, axis=0), 1e-9)
        positions += np.random.default_rng(0).normal(
            0, _JITTER, positions.shape
        )  # Equal objects would hide one another.
        shares = np.bincount(self._owner[used], (weights * features.std(axis=0)) ** 2)
        leading = [a for a in np.argsort(-shares, kind="stable")[:3] if shares[a] > shares.sum() / 10 + 1e-18]
        return positions, [self._names[attribute] for attribute in leading]


def _features(column: np.ndarray, is_nominal: bool) -> np.ndarray:
    present = np.isfinite(column)
    _, codes, counts = np.unique(column[present], return_inverse=True, return_counts=True)
    if is_nominal:
        features = np.zeros((len(column), min(len(counts), _COMMONEST)))
        features[present] = codes[:, None] == np.argsort(-counts, kind="stable")[:_COMMONEST]
        return features if len(counts) else np.zeros((len(column), 1))
    features = np.zeros((len(column), 1))
    features[present, 0] = ((counts.cumsum() - counts / 2) / max(len(codes), 1) - 0.5)[codes] * 12**0.5
    return features


def _unit(vector: np.ndarray) -> np.ndarray:
    """Scale a vector to length 1. One that is only rounding error becomes zero."""
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-9 else np.zeros_like(vector)
