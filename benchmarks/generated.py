"""Seeded tables of many shapes, which nothing in rsdb was tuned to."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

CLUSTERS = 20


@dataclass(frozen=True)
class Shape:
    attributes: int
    clustered: bool = True
    classes: int = 2
    duplicates: bool = False
    missing: float = 0
    nominal: int = 0

    def __str__(self):
        traits = {
            f"{self.classes} classes": self.classes != 2,
            "duplicates": self.duplicates,
            f"{self.missing:.0%} missing": self.missing,
            f"{self.nominal} nominal": self.nominal,
        }
        kind = "clustered" if self.clustered else "uniform"
        return ", ".join([f"{self.attributes} {kind}", *(trait for trait, holds in traits.items() if holds)])

    def table(self, rows: int, seed: int = 0) -> pa.Table:
        """`id`, the attributes and `class`. The class follows the first attribute, with one in ten at random."""
        random, distinct = np.random.default_rng(seed), max(rows // 20, 10) if self.duplicates else rows
        values = random.random((self.attributes, distinct))
        if self.clustered:
            centres = np.random.default_rng(0).random((self.attributes, CLUSTERS))
            values = centres[:, random.integers(0, CLUSTERS, distinct)] + random.normal(0, 0.05, values.shape)
        values = values[:, random.integers(0, distinct, rows)] if self.duplicates else values
        classes = np.argsort(np.argsort(values[0])) * self.classes // rows
        classes = np.where(random.random(rows) < 0.1, random.integers(0, self.classes, rows), classes)
        columns = {}
        for number, column in enumerate(values):
            gaps = random.random(rows) < self.missing
            if number >= self.attributes - self.nominal:
                column = np.array(["north", "south", "east", "west"])[np.clip(column * 4, 0, 3).astype(int)]
            columns[f"a{number}"] = pa.array(column, mask=gaps)
        return pa.table({"id": np.arange(1, rows + 1), **columns, "class": classes})
