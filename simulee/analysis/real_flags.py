"""Flags that real students' answers support."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from simulee.analysis import classical
from simulee.analysis.flags import TOO_EASY, Finding, Flag, extreme, listed
from simulee.analysis.matrix import Matrix
from simulee.analysis.sitting import Entry
from simulee.analysis.statistics import MIN_CLASSICAL, Statistics

_SURE = 1.645  # standard errors: one-sided, at 5%
_RIVAL = 0.25  # the share of the upper group that makes an option a serious answer
_LANDSLIDE = 0.6  # a lead in the upper group
_UNUSED, _ENOUGH_FOR_UNUSED = 0.02, 30


@dataclass(frozen=True)
class _Option:
    label: str
    share: float  # of the whole class
    top: float  # of the upper group
    r: float  # with the rest of the test


def findings(entries: Sequence[Entry], matrix: Matrix, found: Statistics) -> list[list[Finding]]:
    weights = classical.groups(classical.totals(matrix), [(0, 1), classical.TAILS[1]])
    shares, tops = classical.option_shares(matrix, weights)
    figures = np.nan_to_num([shares, tops, found.option_r]).T.tolist()
    (students, upper), p = weights @ matrix.given, classical.mean(matrix.scores, axis=0)

    def of(i: int, entry: Entry) -> Iterator[Finding]:
        if (n := round(students[i])) < MIN_CLASSICAL:
            return
        rows = zip(entry.labels, figures[matrix.options(i)], strict=True)
        options = [_Option(label, *row) for label, row in rows]
        keys = [option for option in options if option.label in entry.keys]
        others = [option for option in options if option.label not in entry.keys]
        if len(keys) > 1 and sum(option.share for option in options) > 1.01:  # or either is right
            yield from _misticked(options, entry.keys, upper[i])
        elif keys and others:
            yield from _rivalled(max(keys, key=lambda key: key.top), others, n, upper[i])
        yield from _negative(found.point_biserial[i], n)
        yield from extreme(p[i], f"{p[i]:.0%} of {n:,} students got it right.")
        if keys and n >= _ENOUGH_FOR_UNUSED and p[i] <= TOO_EASY:
            yield from _unused(others, n)

    return [list(of(i, entry)) for i, entry in enumerate(entries)]


def _rivalled(key: _Option, others: list[_Option], n: int, upper: float) -> Iterator[Finding]:
    """A hard item draws the strongest students to a trap too, but less so than the rest."""
    rival = max(others, key=lambda option: option.top)
    lead = rival.top - key.top
    picks = f"{rival.top:.0%} of the strongest students (the top 27%) picked"
    preferred = lead * upper > _SURE * np.sqrt((rival.top + key.top) * upper)
    # Where nearly everyone agrees, the correlations are mostly noise.
    if preferred and (rival.r >= key.r or (lead > _LANDSLIDE and key.r * np.sqrt(n) < _SURE)):
        yield Finding(
            Flag.SUSPECT_KEY,
            f"{rival.label} is the likelier key: {picks} it, and {key.top:.0%} picked the key, "
            f"{key.label}.",
            lead,
            rival.label,
        )
    elif min(rival.top, key.top) >= _RIVAL and min(rival.r, key.r) * np.sqrt(n) > _SURE:
        yield Finding(
            Flag.TWO_ANSWERS,
            f"{rival.label} may be right as well as {key.label}: {picks} it, and both draw strong "
            "students more than weak ones.",
            rival.top,
        )


def _misticked(options: list[_Option], keys: tuple[str, ...], upper: float) -> Iterator[Finding]:
    """An option that most strong students, more than the rest, treat otherwise than the key."""
    margin = _SURE * 0.5 / np.sqrt(max(upper, 1))
    added = [o for o in options if o.label not in keys and o.top > 0.5 + margin and o.r >= 0]
    dropped = [o for o in options if o.label in keys and o.top < 0.5 - margin and o.r <= 0]
    likelier = [o.label for o in options if o in added or (o.label in keys and o not in dropped)]
    if likelier and (doubted := added + dropped):
        ticks = listed([f"{o.top:.0%} ticked {o.label}" for o in doubted])
        reason = f"The likelier key is {listed(likelier)}: of the strongest students, {ticks}."
        weight = max(abs(2 * o.top - 1) for o in doubted)
        yield Finding(Flag.SUSPECT_KEY, reason, weight, " | ".join(likelier))


def _negative(r: float, n: int) -> Iterator[Finding]:
    if r < 0:
        doubt = "" if -r * np.sqrt(n) > _SURE else f" With {n:,} students, that may be chance."
        reason = f"Weaker students did better on it than stronger ones (r = {r:.2f}).{doubt}"
        yield Finding(Flag.NEGATIVE_DISCRIMINATION, reason, -r)


def _unused(others: list[_Option], n: int) -> Iterator[Finding]:
    if unused := [option for option in others if option.share < _UNUSED]:
        counts = listed([f"{o.label} drew {o.share * n:,.0f}" for o in unused])
        reason = f"Of {n:,} students, {counts}. Write a more tempting distractor, or drop it."
        yield Finding(Flag.UNUSED_DISTRACTOR, reason, len(unused))
