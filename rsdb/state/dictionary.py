"""A model's dictionary, the table `words`, which gives every nominal value a number."""

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.batch import insertion
from rsdb.state.model_state import ModelState

_MOST_REMEMBERED = 10_000


def codes(state: ModelState, words: pa.Array, learn: bool) -> np.ndarray:
    """Return the codes of distinct words. An unknown word is added if `learn`, and otherwise gets a negative code."""
    session, totals, table = state.session, state.totals, state.table("words")
    remembered, texts = state.cache.words, words.to_pylist() if len(words) <= _MOST_REMEMBERED else None
    if texts is not None and all(text in remembered for text in texts):
        return np.array([remembered[text] for text in texts], float)
    result = -np.arange(1.0, len(words) + 1)
    if totals.words and len(words):
        given = arrow.table(word=words, ordinal=np.arange(len(words)))
        matches = t"{table} AS known JOIN {given} AS given ON encode(known.word) = encode(given.word)"
        ordinals, known = session.arrays(t"SELECT ordinal, code FROM {matches}")
        result[ordinals] = known
        if texts is not None and len(remembered) < _MOST_REMEMBERED:
            remembered |= zip((texts[ordinal] for ordinal in ordinals), known.tolist(), strict=True)
    unknown = np.flatnonzero(result < 0)
    if learn and len(unknown):
        state.renew_token()
        new = totals.words + np.arange(len(unknown), dtype=np.int32)
        session.run(insertion(table, arrow.table(word=arrow.take(words, unknown), code=new)))
        result[unknown] = new
        totals.words += len(unknown)
    return result
