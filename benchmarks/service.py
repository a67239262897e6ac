"""The service beside the offline engine, and then under twice the load that it can carry.

Usage: python -m benchmarks.service [--minutes 10]
Callers stream, and run on the same cores as the service.
"""

import argparse
import asyncio
import itertools
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import aiohttp
import psutil

from benchmarks.common import SMALL_UPPER, timed
from serve.conversation import Chat
from simulee import Population
from simulee.simulation import in_process
from tests.serve.service import Service

CALLERS, ALONE, PROBES, TOKENS = 32, 2, 15, 64
_TOPICS = ("tides", "fractions", "volcanoes", "magnets", "rivers", "angles", "fossils", "clouds")


def chat(number: int, tokens: int = TOKENS) -> dict[str, Any]:
    text = f"Lesson {number}. Tell me all that you know about {_TOPICS[number % len(_TOPICS)]}."
    rules = {"role": "system", "content": "You are a student who answers at length."}
    messages = [rules, {"role": "user", "content": text}]
    return {"model": f"s{number % 3 + 1}", "messages": messages, "max_tokens": tokens}


WARMING, CROWD = [chat(0, 4)], [chat(n) for n in range(100, 100 + CALLERS)]
LONE, PROBING = (
    [chat(n) for n in range(200, 200 + ALONE)],
    [chat(n, 1) for n in range(300, 300 + PROBES)],
)


def offline(population: Population) -> tuple[float, list[float]]:
    """The crowd's tokens a second, and each probe's seconds."""
    with in_process(population.upper.locate(), population.lower.locate(), "auto") as (engine, _):

        def run(bodies: list[dict[str, Any]]) -> tuple[float, int]:
            requests = [Chat(**body).request(population, False) for body in bodies]
            seconds, results = timed(
                engine, [replace(r, key=str(n)) for n, r in enumerate(requests)]
            )
            return seconds, sum(result.replies[0].tokens for result in results)

        run(WARMING)
        seconds, tokens = run(CROWD)
        return tokens / seconds, [run([body])[0] for body in PROBING]


async def call(http: aiohttp.ClientSession, body: dict[str, Any]) -> tuple[int, float, int]:
    """The status, seconds until the first bytes after the headers, and the tokens."""
    began, body = (
        time.perf_counter(),
        body | {"stream": True, "stream_options": {"include_usage": True}},
    )
    async with http.post("/v1/chat/completions", json=body) as response:
        start = await response.content.readline()
        first, rest = time.perf_counter() - began, await response.content.read()
    if response.status != 200:
        return response.status, first, 0
    usage = json.loads((start + rest).split(b"data: ")[-2])["usage"]
    return 200, first, usage["completion_tokens"]


async def rate(http: aiohttp.ClientSession, groups: list[list[dict[str, Any]]]) -> float:
    began = time.perf_counter()
    done = [await asyncio.gather(*(call(http, body) for body in group)) for group in groups]
    return sum(tokens for group in done for *_, tokens in group) / (time.perf_counter() - began)


async def overload(
    http: aiohttp.ClientSession, service: Service, calls: float, minutes: int
) -> None:
    """`calls` a second arrive at random, whether or not earlier ones have been answered."""
    rng, numbers, tasks = random.Random(0), itertools.count(1000), []
    for minute in range(1, minutes + 1):
        end = time.monotonic() + 60
        while time.monotonic() < end:
            tasks.append(asyncio.create_task(call(http, chat(next(numbers)))))
            await asyncio.sleep(rng.expovariate(calls))
        memory = 0
        for process in [service.process, *service.family]:
            with suppress(psutil.Error):
                memory += process.memory_info().rss
        print(f"Minute {minute}: {memory / 2**30:.2f} GiB", flush=True)
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    print(Counter(o[0] if isinstance(o, tuple) else type(o).__name__ for o in outcomes))
    waits = [o[1] * 1000 for o in outcomes if isinstance(o, tuple) and o[0] == 429] or [0]
    print(f"A 429 took {statistics.median(waits):.0f} ms, and at most {max(waits):.0f}.")


async def served(
    service: Service, engine_rate: float, engine_first: list[float], minutes: int
) -> None:
    async with aiohttp.ClientSession(
        service.url,
        headers={"Authorization": f"Bearer {service.key}"},
        connector=aiohttp.TCPConnector(limit=0),
    ) as http:
        await rate(http, [WARMING])
        many, one = await rate(http, [CROWD]), await rate(http, [[body] for body in LONE])
        print(
            f"Tokens a second: one caller {one:.1f}; {CALLERS} callers {many:.1f}, which is "
            f"{many / one:.1f} times that and {many / engine_rate:.0%} of the engine's "
            f"{engine_rate:.1f}."
        )
        first = [(await call(http, body))[1] for body in PROBING]
        extra = statistics.median(a - b for a, b in zip(first, engine_first, strict=True))
        own = statistics.median(engine_first)
        print(
            f"First token: {extra * 1000:.0f} ms after the engine's {own * 1000:.0f}.", flush=True
        )
        if minutes:
            await overload(http, service, 2 * engine_rate / TOKENS, minutes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    given, population = parser.parse_args(), Population(SMALL_UPPER, ratios=[0.3, 0.6, 0.9])
    alone = offline(population)
    with tempfile.TemporaryDirectory() as folder:
        population.save(f"{folder}/class.json")
        (service := Service(folder, "--population", "class.json")).start()
        try:
            asyncio.run(served(service, *alone, given.minutes))
        finally:
            service.stop()


if __name__ == "__main__":
    main()
