"""What an engine is asked and what it answers. Plain data, so a driver needs no torch."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

QUEUE = 32  # requests kept waiting for each pair, so that a step never lacks one to admit


@dataclass(frozen=True)
class Checkpoint:
    """A bound's files, on the machine that runs it."""

    name: str
    model: Path
    adapter: Path | None = None
    prefix: str = ""  # what this bound alone reads at the start of every reply

    @property
    def weights(self) -> tuple[Path, Path | None]:
        return self.model, self.adapter


@dataclass(frozen=True)
class Student:
    id: str
    ratio: float
    temperature: float = 0.0
    seed: int = 0
    draws: str = ""  # keys its randomness in place of its id
    persona: str = ""  # what it alone is told, after the system message

    def entropy(self, *occasion: object) -> int:
        """A seed for one occasion, so that no draw depends on who else is in the batch."""
        text = repr((self.seed, self.draws or self.id, *occasion))
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest())


@dataclass(frozen=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True)
class Aside:
    """Put to the upper bound alone, after the first prompt's messages. It costs a few tokens."""

    opening: str
    options: tuple[str, ...]
    with_state: bool = False


@dataclass(frozen=True)
class Glimpse:
    """An aside's answer: the law over its options and, if it was asked for, the hidden state."""

    probabilities: list[float] = field(default_factory=list)
    state: bytes = b""  # float16, scaled to unit size


@dataclass(frozen=True)
class Noise:
    """Stands in for the lower bound: the upper's own logits, with Gaussian noise on each."""

    spread: float
    seed: int


@dataclass(frozen=True)
class Request:
    """Every student replies to every prompt. The prompts share whatever they begin with.

    A student writes up to `max_tokens`, and is then given each of `cues` separately. What follows
    a cue is read exactly, as a law over `options`, or written, as one line of up to
    `answer_tokens`. With neither, the reply is the working alone.
    """

    key: str  # names the request and seeds its randomness
    prompts: tuple[tuple[Message, ...], ...]
    students: tuple[Student, ...]
    max_tokens: int
    opening: str = ""  # the reply's first words, which are part of the prompt
    cues: tuple[str, ...] = ("",)
    options: tuple[str, ...] = ()
    answer_tokens: int = 0
    asides: dict[str, Aside] = field(default_factory=dict)
    draws: str = ""  # seeds its randomness in place of its key
    top_p: float = 1.0  # sampled students draw from the likeliest tokens that hold this much
    stop: tuple[str, ...] = ()  # texts that end the working, and are left out of it
    noise: Noise | None = None
    priority: int = 0  # 0 goes first. Later ones take small steps, so as never to hold it up


@dataclass(frozen=True)
class Reply:
    """What some students, given by position in the request, all wrote to one prompt and cue."""

    prompt: int
    students: list[int]
    text: str
    tokens: int
    cut_off: bool
    answer: str = ""
    answer_cut_off: bool = False
    probabilities: list[list[float]] | None = None  # [student][option]
    cue: int = 0
    upper: list[float] | None = None  # the upper bound's own law after this working, if it read it
    trace: int = 0  # a hash of its tokens, as different ones can spell the same text
    read: str = ""  # its prompt, if a persona made that differ from the result's


@dataclass(frozen=True)
class Result:
    key: str
    prompts: list[str]  # as the upper bound read them
    replies: list[Reply]
    error: str | None = None
    glimpses: dict[str, Glimpse] = field(default_factory=dict)  # by the name of the aside
    prompt_tokens: int = 0  # of the first prompt


class Engine(Protocol):
    """Takes requests while it has room, and gives results back in any order."""

    @property
    def has_room(self) -> bool:
        """Whether another request would soon be worked on. `submit` queues it either way."""

    @property
    def underway(self) -> float:
        """Roughly how many requests' worth of work has gone into unfinished ones."""

    def submit(self, request: Request) -> None: ...

    def collect(self) -> list[Result]:
        """Work for a moment, and return what has finished, which may be nothing."""


Draft = dict[int, str]  # what each student has written so far, by position in the request


class LiveEngine(Engine, Protocol):
    """One that a service can watch and interrupt."""

    def drafts(self, keys: Collection[str]) -> dict[str, Draft]:
        """Of those of these requests that are being written."""

    def cancel(self, key: str) -> None:
        """Drop a request. It gives no result."""


def results_of(engine: Engine, requests: Iterable[Request]) -> Iterator[Result]:
    """Keep an engine fed, and give each result as it comes. Keys must differ."""
    waiting, asked = iter(requests), 0
    while True:
        while (engine.has_room or not asked) and (request := next(waiting, None)):
            engine.submit(request)
            asked += 1
        if not asked:
            return
        for result in engine.collect():
            asked -= 1
            yield result
