"""What can be wrong with an item, worst first."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from simulee.analysis.sitting import Entry

TOO_HARD, TOO_EASY = 0.25, 0.9  # shares correct


class Flag(StrEnum):
    SUSPECT_KEY = "suspect_key"
    TWO_ANSWERS = "two_answers"
    NEGATIVE_DISCRIMINATION = "negative_discrimination"
    TOO_HARD = "too_hard"
    TOO_EASY = "too_easy"
    UNUSED_DISTRACTOR = "unused_distractor"
    NOT_SCORED = "not_scored"
    AMONG_HARDEST = "among_hardest"
    AMONG_EASIEST = "among_easiest"


@dataclass(frozen=True)
class Finding:
    flag: Flag
    reason: str  # in plain words; it may name keys and options
    weight: float = 0.0  # the larger, the worse, among findings of one flag
    likelier_key: str | None = None

    @property
    def rank(self) -> tuple[int, float]:
        return list(Flag).index(self.flag), -self.weight


def repeated_key(entry: Entry) -> Iterator[Finding]:
    """A distractor that reads the same as the key needs no student to show it."""
    if entry.item and len(entry.keys) == 1 and entry.keys[0] in entry.labels:
        options = dict(zip(entry.labels, entry.item.options, strict=False))
        key = options.pop(entry.keys[0], None)
        if twins := [label for label, text in options.items() if text == key]:
            reason = f"{listed(twins)} reads exactly like the key, {entry.keys[0]}. Change one."
            yield Finding(Flag.TWO_ANSWERS, reason, 1)


def extreme(share: float, evidence: str) -> Iterator[Finding]:
    if share < TOO_HARD:
        yield Finding(Flag.TOO_HARD, f"{evidence} Check its wording, and its level.", 1 - share)
    if share > TOO_EASY:
        yield Finding(Flag.TOO_EASY, f"{evidence} It tells few students apart.", share)


def listed(labels: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(labels[:-1]), *labels[-1:]]))
