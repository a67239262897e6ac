"""Students by items, for other programs. NA is an item not given, or a reply not scored."""

from itertools import compress

import numpy as np
import polars as pl

from simulee.analysis.study import Study
from simulee.runs.spreadsheet import to_csv


def score_matrix(study: Study) -> bytes:
    frame = _frame(study.matrix.scores).insert_column(0, pl.Series(study.matrix.students))
    return to_csv(frame, ["student", *study.items["id"]], missing="NA")


def matrix_for_mirt(study: Study) -> bytes:
    """It takes whole-number categories only, and stops at an item that has just one."""
    scores = study.matrix.scores.copy()
    for item in np.flatnonzero(((scores > 0) & (scores < 1)).any(axis=0)):
        given = np.isfinite(scores[:, item])
        scores[given, item] = np.unique(scores[given, item], return_inverse=True)[1]
    varies = np.fmax.reduce(scores) > np.fmin.reduce(scores)
    ids = list(compress(study.items["id"], varies))
    return to_csv(_frame(scores[:, varies]), ids, missing="NA") if ids else b""


def _frame(scores: np.ndarray) -> pl.DataFrame:
    frame = pl.DataFrame(scores, orient="row", nan_to_null=True)
    return frame if (scores % 1 > 0).any() else frame.cast(pl.Int32)
