"""Flags that a simulation can support. docs/validity.md has the evidence for each."""

from collections.abc import Iterator, Sequence

import numpy as np

from simulee.analysis.anchors import Linked
from simulee.analysis.flags import Finding, Flag, extreme
from simulee.analysis.signals import Glimpses
from simulee.analysis.verdicts import disputed, suspect_key
from simulee.items import Item

_TAIL = 0.1  # the share of a bank that counts as its hardest, or its easiest
_MIN_ITEMS = 5


def findings(
    items: Sequence[Item],
    glimpses: Glimpses,
    difficulty: np.ndarray,
    linked: Linked | None,
) -> list[list[Finding]]:
    doubts = {
        item.id: suspect_key(item, glimpses.votes[item.id], glimpses.looks.get(item.id))
        for item in disputed(items, glimpses.votes)
    }
    found = [list(doubts.get(item.id, ())) for item in items]
    by = ""
    if linked:
        for i, of_item in enumerate(found):
            of_item += _on_the_real_scale(linked, i)
    if linked and linked.links:
        by, known = linked.matched.by or "", linked.columns["anchor_difficulty"]
        difficulty = np.where(np.isfinite(known + difficulty), known, difficulty)
    groups = np.array([item.extra.get(by, "") for item in items])
    for group in set(groups.tolist()):
        rows = np.flatnonzero(np.isfinite(difficulty) & (groups == group))
        for row, finding in _tails(difficulty[rows], f"{by} {group}'s" if by else "this bank's"):
            if not found[rows[row]]:  # any other finding says more
                found[rows[row]].append(finding)
    return found


def _on_the_real_scale(linked: Linked, i: int) -> Iterator[Finding]:
    known, share, low, high = (
        linked.columns[name][i]
        for name in ("anchor_p_correct", "p_real", "p_real_low", "p_real_high")
    )
    if np.isfinite(known):
        yield from extreme(known, f"{known:.0%} of real students got this anchor right.")
    elif linked.trusted[i]:
        evidence = f"The anchors suggest that {share:.0%} ({low:.0%} to {high:.0%}) will be right."
        yield from extreme(share, evidence)


def _tails(difficulty: np.ndarray, whose: str) -> Iterator[tuple[int, Finding]]:
    """Items that tie across the cut are left out, since nothing ranks them."""
    if (size := len(difficulty)) < _MIN_ITEMS:
        return
    for flag, word, values in (
        (Flag.AMONG_HARDEST, "hardest", -difficulty),
        (Flag.AMONG_EASIEST, "easiest", difficulty),
    ):
        ordered = np.sort(values)
        for row in np.flatnonzero(values < ordered[max(1, round(_TAIL * size))]):
            place = int(np.searchsorted(ordered, values[row])) + 1
            reason = f"Among {whose} {word}, as far as can be told: number {place:,} of {size:,}."
            yield int(row), Finding(flag, reason, -place)
