"""Responses as a frame, and their sums by item and by student."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import polars as pl

from simulee.engine.requests import Result
from simulee.items import Item
from simulee.scoring.responses import Status, judge
from simulee.students.population import Population

_SCHEMA: dict[str, Any] = {
    "item": pl.String,
    "student": pl.String,
    "ratio": pl.Float64,
    "temperature": pl.Float64,
    "status": pl.String,
    "text": pl.String,
    "tokens": pl.Int64,
    "cut_off": pl.Boolean,
    "answer": pl.String,
    "choice": pl.String,
    "score": pl.Float64,
    "expected": pl.Float64,
    "probabilities": pl.List(pl.Float64),
    "written_choice": pl.String,
    "error": pl.String,
}
_SUMS = [
    pl.col("score").mean(),
    *((pl.col("status") == s.value).sum().cast(pl.Int64).alias(s.value) for s in Status),
    pl.col("cut_off").mean(),
    pl.col("tokens").mean(),
]


def response_frame(
    population: Population, sat: Iterable[tuple[Item, Result, Result | None]]
) -> pl.DataFrame:
    """A row per item and student, from each item with its result and any marking."""
    prompts: dict[str, str | None] = {}

    def rows() -> Iterable[tuple[object, ...]]:
        for item, result, marks in sat:
            prompts[item.id] = next(iter(result.prompts), None)
            for position, reply, v in sorted(judge(item, population, result, marks)):
                student = population.students[position]
                yield (
                    *(item.id, student.id, student.ratio, student.temperature, v.status.value),
                    *((reply.text, reply.tokens, reply.cut_off) if reply else (None, None, None)),
                    *(v.answer, v.choice),
                    *(v.score, v.expected, v.probabilities, v.written_choice, v.error),
                )

    stream, frames = iter(rows()), []
    while batch := list(islice(stream, 20_000)):  # rows cost far more as tuples than as columns
        frames.append(pl.DataFrame(batch, _SCHEMA, orient="row"))
    # Joined, so that a class shares one copy of each prompt.
    shared = pl.DataFrame(list(prompts.items()), {"item": str, "prompt": str}, orient="row")
    return pl.concat(frames).join(shared, on="item", how="left", maintain_order="left")


def by_student(responses: pl.DataFrame) -> pl.DataFrame:
    students = responses.group_by("student", "ratio", "temperature", maintain_order=True)
    return students.agg(pl.col("expected").mean().alias("accuracy"), *_SUMS)


def by_item(items: Sequence[Item], responses: pl.DataFrame) -> pl.DataFrame:
    """In the bank's order. An item with no `ok` response has no figures, and is flagged."""
    sums = responses.group_by(id="item").agg(
        pl.col("expected").mean().alias("p_correct"),
        (1 - pl.col("expected").mean()).alias("difficulty"),
        pl.when(pl.col("expected").count() == 0).then(pl.lit("not_scored")).alias("flags"),
        *_SUMS,
        pl.col("error").first(),
    )
    frame = pl.DataFrame({"id": [item.id for item in items]}).join(
        sums, on="id", how="left", maintain_order="left"
    )
    frame = frame.with_columns(
        pl.Series("type", [item.type.value for item in items]),
        pl.Series("characters", [sum(map(len, (item.question, *item.options))) for item in items]),
        pl.Series("key", [" | ".join(item.keys) for item in items]),
        pl.Series("question", [item.question for item in items]),
    )
    for name in dict.fromkeys(name for item in items for name in item.extra):
        column = name
        while column in frame.columns:
            column = f"bank_{column}"
        values = [item.extra.get(name) for item in items]
        frame = frame.with_columns(pl.Series(column, values, pl.String))
    return frame
