"""A set of objects is an array of 64-bit words, with one bit for each object."""

import numpy as np

type Bits = np.ndarray


def pack(mask: np.ndarray) -> Bits:
    words = np.zeros(-(-len(mask) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


def count(objects: Bits) -> int:
    return int(np.bitwise_count(objects).sum())


def rows(objects: Bits, most: int | None = None) -> np.ndarray:
    """Return the row numbers of the objects in a set, or only the first `most` of them."""
    used = (objects != 0).nonzero()[0][:most]
    if most and len(used) * 8 > most:
        used = used[: np.bitwise_count(objects[used]).cumsum().searchsorted(most) + 1]
    found = np.unpackbits(objects[used].view(np.uint8), bitorder="little").view(bool).nonzero()[0][:most]
    return used[found >> 6] * 64 + (found & 63)
