"""Inputs of any size."""

import json
import random
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.command import python

_MODELS = "import sys; from tests import tiny; [tiny.save(sys.argv[n], seed=n) for n in (1, 2)]"


def tiny_pair(folder: Path) -> tuple[Path, Path]:
    """Made in another process, since a driver never loads torch."""
    python("-c", _MODELS, *(pair := (folder / "upper", folder / "lower")))
    return pair


def bank(file: Path, count: int) -> Path:
    rows = (
        f'q{n},"A train covers {n} km in {n % 9 + 2} hours. What is \\(\\frac{{{n}}}{{t}}\\)?",'
        f"{n + 1} km/h,{n + 2} km/h,{n + 3} km/h,{n + 4} km/h,{'ABCD'[n % 4]},topic {n % 50}\n"
        for n in range(count)
    )
    file.write_text("id,question,A,B,C,D,answer,topic\n" + "".join(rows))
    return file


def sums(path: Path, count: int) -> None:
    rng, rows = random.Random(0), []
    for _ in range(count):
        a, b, c = rng.randint(12, 99), rng.randint(3, 12), rng.randint(2, 9)
        question, answer = rng.choice(
            [
                (f"What is {a} - {b}?", a - b),
                (f"What is {a} × {c}?", a * c),
                (f"What is {b * c} ÷ {c}?", b),
                (f"A box holds {b} pens. How many pens are in {c} boxes?", b * c),
                (f"Sam has {a} cards and wins {b + c} more. How many has he now?", a + b + c),
            ]
        )
        rows.append(json.dumps({"question": question, "answer": answer, "type": "numeric"}))
    path.write_text("\n".join(rows))


def answers(file: Path, students: int, items: int) -> tuple[np.ndarray, np.ndarray]:
    """A wide table of choices for `bank`. Returns its scores, and the true slopes."""
    rng = np.random.default_rng(0)
    slopes, ability = rng.uniform(0.5, 2, items), rng.normal(size=(students, 1))
    right = rng.random((students, items)) < expit(slopes * (ability - rng.normal(size=items)))
    picks = (np.arange(items) + ~right * rng.integers(1, 4, right.shape)) % 4
    frame = pl.DataFrame(picks, schema=[f"q{n}" for n in range(items)], orient="row")
    frame.select(pl.all().replace_strict(range(4), list("ABCD"))).write_csv(file)
    return right.astype(float), slopes * ability.std()


def truth(file: Path, count: int) -> None:
    shares = np.random.default_rng(0).uniform(0.1, 0.9, count)
    pl.DataFrame({"id": [f"q{n}" for n in range(count)], "p_correct": shares}).write_csv(file)


def training_rows(file: Path, count: int) -> None:
    """With the fields of all three `train` commands."""
    with file.open("w") as stream:
        for n in range(count):
            asked, said = f"What is {n // 4} + 7?", f"I make it {n // 4 + 6 + n % 4}."
            turns = [{"role": "tutor", "text": asked}, {"role": "student", "text": said}]
            marked = {"reference": str(n // 4 + 7), "text": said, "correct": int(n % 4 == 1)}
            row = {"question": asked, "wrong": said, "turns": turns, **marked}
            print(json.dumps(row | {"split": "train" if n % 5 else "test"}), file=stream)
