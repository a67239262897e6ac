"""Whether the upper bound takes another option than the key for right.

The class's workings vote first. Where they go against the key, the upper bound takes a second
look: it works the item out afresh and at length. docs/validity.md has the evidence.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from simulee.analysis.flags import Finding, Flag
from simulee.engine.requests import Reply, Result
from simulee.items import Item, ItemType
from simulee.items.media import lacks_media
from simulee.students.population import Population
from simulee.students.prompts import orders

_DISPUTED = 0.5  # the share of the vote that earns a second look
_CONFIRMED = 0.9  # the second look's probability for the same option
_FIRM, _SHORT = 0.75, 40  # with no second look: the share of the vote, and tokens of working
# A class that agrees with fewer of a bank's keys than this has no opinion worth hearing.
_COMPETENT, _ENOUGH_TO_TELL = 0.45, 4


@dataclass(frozen=True)
class Vote:
    letter: str
    share: float
    tokens: int  # of the strongest student's working. Long working is more often wrong


def vote(item: Item, population: Population, result: Result) -> Vote | None:
    """The upper bound reads each student's working, and abler students' readings weigh more."""
    ratios = np.array([student.ratio for student in population.students])
    if item.type is not ItemType.SINGLE_CHOICE or lacks_media(item) or not result.replies:
        return None
    if len(item.options) < 3:  # between two, a confused model agrees with itself too easily
        return None
    shown, law = orders(item, population.working), np.zeros(len(item.options))
    for reply in result.replies:
        laws = [reply.upper] * len(reply.students) if reply.upper else reply.probabilities
        law[shown[reply.prompt]] += ratios[reply.students] @ np.array(laws)
    if not law.any():
        return None
    strongest = next(reply for reply in result.replies if ratios.argmax() in reply.students)
    return Vote(item.letters[law.argmax()], law.max() / law.sum(), strongest.tokens)


def incompetence(items: Sequence[Item], votes: Mapping[str, Vote]) -> str | None:
    """Why no key of this bank can be judged, if none can."""
    agrees = [votes[item.id].letter in item.keys for item in items if item.id in votes]
    if len(agrees) < _ENOUGH_TO_TELL or np.mean(agrees) >= _COMPETENT:
        return None
    return (
        f"No key was judged, since the strong model agrees with only {sum(agrees):,} of "
        f"{len(agrees):,}. Either the bank is beyond it, or its keys are out of step as a whole."
    )


def disputed(items: Sequence[Item], votes: Mapping[str, Vote]) -> list[Item]:
    voted = () if incompetence(items, votes) else (i for i in items if i.id in votes)
    return [i for i in voted if votes[i.id].letter not in i.keys and votes[i.id].share > _DISPUTED]


def suspect_key(item: Item, vote: Vote, look: Reply | None) -> Iterator[Finding]:
    """For a disputed item."""
    claim = f"{vote.letter} is the likelier key, not {' or '.join(item.keys)}: the strong model"
    if look and look.upper:
        if look.upper[item.letters.index(vote.letter)] > _CONFIRMED:
            reason = f"{claim} chose it, and chose it again when it worked the item out at length."
            yield Finding(Flag.SUSPECT_KEY, reason, 1 + vote.share, vote.letter)
    elif vote.share > _FIRM and vote.tokens < _SHORT:
        reason = f"{claim} chose it, but has not checked at length (--second-look)."
        yield Finding(Flag.SUSPECT_KEY, reason, vote.share, vote.letter)
