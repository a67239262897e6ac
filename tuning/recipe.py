"""What is trained, and how. Plain data, so that a mistake is found before anything is loaded."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from simulee.engine.requests import Message
from simulee.errors import SimuleeError


@dataclass(frozen=True)
class Example:
    """The loss is on `reply` alone."""

    where: str  # its place in the user's file
    family: str  # its item or dialogue. A family is held out whole
    messages: tuple[Message, ...]
    reply: str
    opening: str = ""
    ends: bool = True  # whether the turn's end is learnt too


class Encoded(NamedTuple):
    tokens: list[int]
    start: int  # of the labels
    family: str


@dataclass(frozen=True)
class Corpus:
    train: list[Encoded]
    held_out: list[Encoded]
    too_long: list[str]  # the places of the examples that were left out


@dataclass(frozen=True)
class Settings:
    epochs: int = 2
    learning_rate: float = 3e-4
    batch_size: int = 16  # examples a step, over all workers
    rank: int = 16
    max_length: int = 2048  # tokens of an example
    held_out: float = 0.05  # the share of families
    seed: int = 0
    workers: int = 1
    zero: int = 2

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "batch_size", "rank", "max_length", "workers"):
            if not 0 < getattr(self, name) < math.inf:
                raise SimuleeError(f"--{name.replace('_', '-')} must be a number above 0.")
        if not 0 <= self.held_out <= 0.5:
            raise SimuleeError("--held-out must be a share from 0 to 0.5.")
        if self.zero not in (2, 3):
            raise SimuleeError("--zero must be 2 or 3.")
        if self.workers > self.batch_size:
            raise SimuleeError("--batch-size is shared among --workers. Make it at least as large.")


@dataclass(frozen=True)
class Recipe:
    purpose: str  # for the card: "lower bound"
    data: str  # the name of the user's file
    settings: Settings
    hal: bool = False  # whether replies are wrapped in [hal] and [/hal]
    activated: bool = False  # whether the adapter acts only from [hal] on
