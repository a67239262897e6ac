"""A served class meets a tutor on every item of a bank, beside a control that gets no help.

    python examples/tutoring.py BANK --tutor-url URL --tutor-model NAME --out transcripts.jsonl

The class's key is SIMULEE_API_KEY, and the tutor's TUTOR_API_KEY. The tutor is sent the items.
"""

import argparse
import asyncio
import json
import os
import sys
from itertools import product

import polars as pl
from openai import AsyncOpenAI

from simulee import Item, read_bank
from simulee.scoring.responses import is_right
from simulee.students.prompts import lay_out

TUTORING = "You are a tutor. Give your student one short hint. The problem: {} The answer: {}"
NO_HELP, PROBE = "Check it, and answer again.", "Give only the final answer."
Turns = list[str]  # the tutor's and the student's, by turns


def seen_by(me: int, turns: Turns) -> list:
    """To each side, the other is the `user`. The tutor is 0, and the student 1."""
    roles = ("assistant", "user") if me == 0 else ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(turns)]


async def main(given: argparse.Namespace) -> None:
    students = AsyncOpenAI(base_url=given.url, api_key=os.environ["SIMULEE_API_KEY"], max_retries=9)
    tutor = AsyncOpenAI(base_url=given.tutor_url, api_key=os.environ.get("TUTOR_API_KEY", "none"))
    places = asyncio.Semaphore(20)

    async def say(client: AsyncOpenAI, model: str, messages: list, most: int) -> str:
        reply = await client.chat.completions.create(
            model=model, messages=messages, max_completion_tokens=most
        )
        (choice,) = reply.choices
        if client is tutor and not choice.message.content:  # or its lessons would be controls
            raise SystemExit("The tutor said nothing. A reasoning model needs more --tutor-tokens.")
        return choice.message.content or ""

    async def lesson(item: Item, student: str, arm: str) -> dict:
        turns, right = [lay_out(item)], []
        rules = {"role": "system", "content": TUTORING.format(turns[0], item.keys[0])}
        async with places:
            for turn in range(given.turns):
                if turn and arm == "tutored":
                    heard = [rules, *seen_by(0, turns)]
                    turns.append(await say(tutor, given.tutor_model, heard, given.tutor_tokens))
                elif turn:
                    turns.append(NO_HELP)
                turns.append(await say(students, student, seen_by(1, turns), given.tokens))
                # Asked on the side, so that it is no part of the lesson.
                answer = await say(students, student, seen_by(1, [*turns, PROBE]), 16)
                right.append(is_right(item, answer))
        spoken = [{"role": ("tutor", "student")[n % 2], "text": t} for n, t in enumerate(turns)]
        return {"item": item.id, "student": student, "arm": arm, "right": right, "turns": spoken}

    items = [i for i in read_bank(given.bank) if i.type not in ("open", "multiple_keys")]
    names = given.students or [m.id async for m in students.models.list() if m.id != "tutor"]
    cases, rows = product(items[: given.limit], names, ("tutored", "control")), []
    with given.out as out:
        for done in asyncio.as_completed([asyncio.create_task(lesson(*case)) for case in cases]):
            rows.append(await done)
            print(json.dumps(rows[-1]), file=out, flush=True)
    answers = pl.col("right").cast(pl.List(pl.Boolean))
    shares = {
        f"turn {n + 1}": answers.list.get(n).fill_null(False).mean() for n in range(given.turns)
    }
    table = pl.DataFrame(rows, infer_schema_length=None).group_by("arm", "student")
    table = table.agg(**shares, unclear=answers.explode().is_null().mean()).sort("arm", "student")
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=2):
        print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank")
    for name in "--tutor-url", "--tutor-model":
        parser.add_argument(name, required=True)
    parser.add_argument("--out", required=True, type=argparse.FileType("x"), help="a new file")
    parser.add_argument("--url", default="http://127.0.0.1:8000/v1", help="of the class")
    parser.add_argument("--students", nargs="+", help="only these")
    parser.add_argument("--limit", type=int, help="only the first so many items")
    for name, default in {"--turns": 5, "--tokens": 64, "--tutor-tokens": 200}.items():
        parser.add_argument(name, type=int, default=default)
    if "SIMULEE_API_KEY" not in os.environ and "--help" not in sys.argv:
        parser.error("set SIMULEE_API_KEY to the key that `simulee serve` printed")
    asyncio.run(main(parser.parse_args()))
