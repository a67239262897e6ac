"""Classes whose true parameters are known, and the tables that they would hand in."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from simulee import Item
from simulee.analysis.sitting import Entry, Sitting

DATA = Path(__file__).parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is absent")


def two_parameter(students, items, seed=0, slopes=(0.6, 2.0)):
    """Scores, with the slopes, difficulties and abilities behind them."""
    rng = np.random.default_rng(seed)
    a, b, ability = rng.uniform(*slopes, items), rng.normal(size=items), rng.normal(size=students)
    ability = (ability - ability.mean()) / ability.std()
    right = rng.random((students, items)) < expit(a * (ability[:, None] - b))
    return right.astype(float), a, b, ability


def choices(scores, seed=0):
    """A is right, and a wrong student picks one of B, C and D."""
    return np.where(scores > 0, "A", np.random.default_rng(seed).choice([*"BCD"], scores.shape))


def sitting(picked, keys=None, items=None):
    """From [student, item] letters: "" is omitted, and "-" was not given."""
    students, count = picked.shape
    items = items or [
        Item(f"q{i}", "single_choice", f"Question {i}?", [*"wxyz"], keys[i] if keys else "A")
        for i in range(count)
    ]
    frame = pl.DataFrame(
        {
            "item": [item.id for item in items] * students,
            "student": np.repeat([f"s{s}" for s in range(students)], count),
            "choice": picked.ravel(),
            "score": (picked == [",".join(item.keys) for item in items]).ravel().astype(float),
        }
    ).filter(pl.col("choice") != "-")
    status = pl.when(pl.col("choice") == "").then(pl.lit("omitted")).otherwise(pl.lit("ok"))
    frame = frame.with_columns(status=status, choice=pl.col("choice").replace("", None))
    return Sitting(tuple(map(Entry.of, items)), frame)


def write_wide(path, picked, ids):
    pl.DataFrame(picked, schema=list(ids), orient="row").write_csv(path)
    return path
