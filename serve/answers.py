"""The whole class answers a few items in one call."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter
from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from serve import limits
from serve.classroom import Classroom
from serve.conversation import Ratio, Strict
from serve.refusals import Refusal, full
from serve.replica import ANSWERS
from simulee.items import Bank, Item, KeyStyle
from simulee.items.draft import Draft
from simulee.items.reading import bank_of
from simulee.runs import Run
from simulee.students.population import Population

_OF_ITEM = ("id", "p_correct", "difficulty", "flags", "likelier_key", "flag_reasons", "error")
_OF_RESPONSE = (
    "student",
    "ratio",
    "status",
    "text",
    "cut_off",
    "answer",
    "choice",
    "score",
    "expected",
    "probabilities",
)


def _listed(given: Any) -> list[Any]:
    return [
        str(x) if isinstance(x, bool) else x
        for x in (given if isinstance(given, list) else [given])
    ]


class Question(Strict):
    """An item, as a bank's row would give it."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    question: str
    answer: Annotated[list[str], BeforeValidator(_listed)] = Field(
        validation_alias=AliasChoices("answer", "keys", "key"),
        description="A letter, an option's text, a number or a reference answer; or several.",
    )
    options: tuple[str, ...] = ()
    id: str = ""
    type: str = Field("", description="Worked out from the rest, if it is not given.")
    tolerance: str = ""

    def draft(self, number: int) -> Draft:
        options, keys = self.options, tuple(filter(None, self.answer))
        return Draft(
            f"item {number}",
            self.question,
            self.id,
            self.type,
            options,
            keys=keys,
            tolerance=self.tolerance,
        )


class Paper(Strict):
    items: list[Question] = Field(min_length=1, max_length=limits.ITEMS)
    ratios: list[Ratio] | None = Field(
        None, min_length=1, max_length=limits.RATIOS, description="In place of the served students."
    )
    keys: KeyStyle = Field(KeyStyle.AUTO, description="How choice items' keys are written.")
    second_look: bool = Field(False, description="Work disputed keys out at length.")

    def bank(self) -> Bank:
        drafts = [item.draft(number) for number, item in enumerate(self.items, 1)]
        bank = bank_of(drafts, "the request", self.keys, ignore_media=True)
        for entry in bank.skipped:
            raise Refusal(400, "invalid_value", f"{entry.where}: {entry.reason}.", "items")
        return bank

    def population(self, served: Population) -> Population:
        if not self.ratios:
            return served
        first = served.students[0]
        made = Population(ratios=self.ratios, temperature=first.temperature, seed=first.seed)
        return replace(served, students=made.students, calibration=None)


def routes(classroom: Classroom) -> APIRouter:
    router, threads = APIRouter(tags=["The class"]), ThreadPoolExecutor(limits.ANSWERING)
    free = asyncio.Semaphore(limits.ANSWERING)

    def sit(paper: Paper, stop: threading.Event) -> dict[str, Any]:
        bank, population = paper.bank(), paper.population(classroom.population)
        check_size(bank, population, limits.ITEMS, limits.RESPONSES)
        run = classroom.sit(
            bank, population, None, ANSWERS, stop, second_look=paper.second_look, progress=False
        )
        return {"items": _answered(bank, run), "warnings": bank.warnings}

    @router.post("/v1/answers")
    async def answer(paper: Paper) -> dict[str, Any]:
        """Every student's answer to a few items, with option shares and difficulty."""
        if free.locked():
            raise full(f"{limits.ANSWERING} calls for answers are under way.")
        stop = threading.Event()
        try:
            async with free:
                return await asyncio.wrap_future(threads.submit(sit, paper, stop))
        finally:
            stop.set()

    return router


def check_size(bank: Bank, population: Population, items: int, responses: int) -> None:
    if len(bank) > (most := min(items, responses // len(population.students))):
        message = (
            f"this class takes at most {most:,} items at once, not {len(bank):,}. Split them up."
        )
        raise Refusal(400, "too_many_items", message)


def _answered(bank: Bank, run: Run) -> list[dict[str, Any]]:
    responses = run.responses.partition_by("item", maintain_order=True)
    return [
        row
        | {"flags": (row["flags"] or "").split(), "type": item.type, "keys": item.keys}
        | {"options": _shares(item, its), "responses": its.select(_OF_RESPONSE).to_dicts()}
        for item, row, its in zip(
            bank, run.items.select(_OF_ITEM).to_dicts(), responses, strict=True
        )
    ]


def _shares(item: Item, responses: pl.DataFrame) -> list[dict[str, Any]]:
    """The class's mean chance of picking each option."""
    laws = responses["probabilities"].drop_nulls().to_list()
    shares = np.mean(laws, axis=0).tolist() if laws else [None] * len(item.options)
    return [
        {"letter": letter, "text": text, "key": letter in item.keys, "share": share}
        for letter, text, share in zip(item.letters, item.options, shares, strict=True)
    ]
