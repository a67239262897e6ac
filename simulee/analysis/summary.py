"""Responses as a frame, and their sums by item and by student."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import polars as pl

from simulee.analysis.sitting import OMITTED, Entry, characters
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
    "upper_probabilities": pl.List(pl.Float64),
    "own_prompt": pl.String,
}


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
                    *(v.answer, v.choice, v.score, v.expected, v.probabilities),
                    *(
                        v.written_choice,
                        v.error,
                        v.upper_probabilities,
                        (reply and reply.read) or None,
                    ),
                )

    stream, frames = iter(rows()), []
    while batch := list(islice(stream, 20_000)):  # rows cost far more as tuples than as columns
        frames.append(pl.DataFrame(batch, _SCHEMA, orient="row"))
    # Joined, so that a class shares one copy of each prompt.
    shared = pl.DataFrame(list(prompts.items()), {"item": str, "prompt": str}, orient="row")
    joined = pl.concat(frames).join(shared, on="item", how="left", maintain_order="left")
    return joined.with_columns(prompt=pl.coalesce("own_prompt", "prompt")).drop("own_prompt")


def statuses(responses: pl.DataFrame) -> list[str]:
    return [status.value for status in Status] if "ratio" in responses else ["ok", OMITTED]


def by_student(responses: pl.DataFrame) -> pl.DataFrame:
    who = pl.col("^(student|ratio|temperature)$")
    return responses.group_by(who, maintain_order=True).agg(_sums(responses, "accuracy"))


def by_item(entries: Sequence[Entry], responses: pl.DataFrame) -> pl.DataFrame:
    """In the bank's order. An item with no scored response has no figures."""
    sums = responses.group_by(id="item").agg(
        *_sums(responses, "p_correct"), pl.col("^error$").first()
    )
    ids = pl.DataFrame({"id": [entry.id for entry in entries]})
    return ids.join(sums, on="id", how="left", maintain_order="left")


def _sums(responses: pl.DataFrame, name: str) -> list[pl.Expr]:
    return [
        pl.col("expected" if "expected" in responses else "score").mean().alias(name),
        pl.col("score").mean(),
        *((pl.col("status") == s).sum().cast(pl.Int64).alias(s) for s in statuses(responses)),
        pl.col("^(cut_off|tokens)$").mean(),
    ]


def with_bank_columns(frame: pl.DataFrame, entries: Sequence[Entry]) -> pl.DataFrame:
    items = [entry.item for entry in entries]
    frame = frame.with_columns(
        pl.Series("type", [item and item.type.value for item in items], pl.String),
        pl.Series("characters", [item and characters(item) for item in items], pl.Int64),
        pl.Series("key", [" | ".join(entry.keys) or None for entry in entries], pl.String),
        pl.Series("question", [item and item.question for item in items], pl.String),
    )
    for name in dict.fromkeys(name for item in items if item for name in item.extra):
        column = name
        while column in frame.columns:
            column = f"bank_{column}"
        values = [item.extra.get(name) if item else None for item in items]
        frame = frame.with_columns(pl.Series(column, values, pl.String))
    return frame
