"""A conversation as one speaker reads it, in training and in the service alike."""

from collections.abc import Iterable
from itertools import groupby

from simulee.engine.requests import Message

_FIRST_WORD = Message("user", "Begin.")  # chat templates want the other side to speak first


def alternating(turns: Iterable[Message]) -> list[Message]:
    """`user` and `assistant` by turns, from `user`. One side's run of turns becomes one."""
    joined = [
        Message(role, "\n".join(turn.content for turn in same))
        for role, same in groupby(turns, lambda turn: turn.role)
    ]
    return joined if joined and joined[0].role == "user" else [_FIRST_WORD, *joined]
