"""A model's dictionary, which gives every nominal value a number."""

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.state.model_state import ModelState


def codes(state: ModelState, words: pa.Array, learn: bool) -> np.ndarray:
    """The codes of distinct words. An unknown word is added if `learn`, and else gets a negative code."""
    result = -np.arange(1.0, len(words) + 1)
    session, totals = state.session, state.totals
    if totals.words and len(words):
        given = arrow.table(word=words, ordinal=np.arange(len(words)))
        known = session.arrow("state/find_words", words=state.table("words"), given=given)
        result[arrow.to_numpy(known["ordinal"])] = arrow.to_numpy(known["code"])
    unknown = np.flatnonzero(result < 0)
    if learn and len(unknown):
        new = totals.words + np.arange(len(unknown), dtype=np.int32)
        session.run(
            "tables/append", table=state.table("words"), rows=arrow.table(word=arrow.take(words, unknown), code=new)
        )
        result[unknown] = new
        totals.words += len(unknown)
    return result
