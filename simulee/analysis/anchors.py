"""Anchors: items of the bank whose real statistics are known, and the forecasts that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from simulee.analysis import linking
from simulee.analysis.folds import families_of
from simulee.analysis.sitting import characters
from simulee.analysis.truth import Direction, Measure, Truth, read_truth
from simulee.analysis.validity import Correlations, compare, some
from simulee.errors import SimuleeError
from simulee.items import Item
from simulee.tables import column_name

_GRADES = ("grade", "grade_level", "year_group")
_TOPICS = ("topic", "category", "skill", "unit", "chapter", "domain", "subject")
NO_GROUPS = "none"


@dataclass(frozen=True)
class Anchors:
    """A file of real statistics, and how to read it. `by` and `topic` name columns of the bank."""

    path: str | PathLike[str]
    by: str | None = None
    topic: str | None = None
    against: Measure | None = None
    higher_is: Direction | None = None


@dataclass(frozen=True)
class Matched:
    """Anchors set beside a bank, by item id."""

    difficulty: dict[str, float]  # higher is harder
    p_correct: dict[str, float]
    in_shares: bool  # whether `difficulty` is just 1 - p_correct
    by: str | None
    topic: str | None
    unmatched: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class GroupLink:
    """How well one group's link forecasts anchors that it has not seen."""

    group: str
    anchors: int
    inputs: str
    folds: str
    helps: bool
    error: float
    baseline_error: float
    margin: float
    pearson: Correlations

    def __str__(self) -> str:
        where = self.group and f" in {self.group}"
        return (
            f"Linking {'helps' if self.helps else 'does not help'}{where}. Forecast from "
            f"{self.inputs}, {self.anchors:,} anchors held out as {self.folds} were missed by "
            f"{self.error:.3f}; their mean misses by {self.baseline_error:.3f}. The correlation is "
            f"{self.pearson.forecast or 'unknown'}, and text length's "
            f"{self.pearson.baseline or 'unknown'}."
        )


@dataclass
class Linked:
    matched: Matched
    columns: dict[str, np.ndarray]  # by item; NaN in a group with too few anchors
    trusted: np.ndarray  # by item: whether the link of its share correct helps
    links: list[GroupLink] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def match(anchors: Anchors, items: Sequence[Item]) -> Matched:
    """Read the file, and refuse one that could not link this bank, before any item is sat."""
    path, columns = Path(anchors.path), {name for item in items for name in item.extra}
    by = None if anchors.by == NO_GROUPS else _column("by", anchors.by, _GRADES, columns)
    truth = read_truth(path, against=anchors.against, higher_is=anchors.higher_is, by=by)
    if not (by or anchors.by) and (grade := next((g for g in _GRADES if g in truth.columns), None)):
        graded = read_truth(path, against=truth.against, higher_is=truth.higher_is, by=grade)
        if len({item.group for item in graded.items}) > 1:
            raise SimuleeError(
                f"{path} has figures from several values of {grade}, which are linked separately, "
                f"but the bank has no such column. Add it, or pool them with --by {NO_GROUPS}."
            )
    values, unmatched = _values(truth, items, by)
    if not values:
        raise SimuleeError(
            f"no anchor in {path} is an item of the bank. Its ids include {some(unmatched)}, and "
            f"the bank's {some(tuple(item.id for item in items))}. Spell them alike."
        )
    in_shares = truth.higher_is == "easier" and all(0 <= v <= 1 for v in values.values())
    shares = values if in_shares else {}
    if not in_shares and truth.has_shares:
        shares = _values(read_truth(path, against="p_correct", by=by), items, by)[0]
    if truth.higher_is == "easier":
        values = {id_: in_shares - value for id_, value in values.items()}
    topic = _column("topic", anchors.topic, _TOPICS, columns)
    notes = list(truth.notes)
    if unmatched:
        notes.append(f"Anchors that match no item ({len(unmatched):,}): {some(unmatched)}.")
    return Matched(values, shares, in_shares, by, topic, unmatched, tuple(notes))


def _column(option: str, given: str | None, usual: Sequence[str], columns: set[str]) -> str | None:
    if given and column_name(given) not in columns:
        raise SimuleeError(
            f"--{option} {given!r} is not a column of the bank. Besides its items it has: "
            f"{', '.join(sorted(columns)) or 'none'}."
        )
    return column_name(given) if given else next((n for n in usual if n in columns), None)


def _values(
    truth: Truth, items: Sequence[Item], by: str | None
) -> tuple[dict[str, float], tuple[str, ...]]:
    """A figure from another grade than the item's own matches nothing."""
    groups = {item.id: item.extra.get(by or "", "") for item in items}
    values, unmatched = {}, []
    for real in truth.items:
        if real.id not in groups or real.group not in ("", groups[real.id]):
            unmatched.append(f"{real.id} ({by} {real.group})" if real.id in groups else real.id)
        elif real.value is not None:
            values[real.id] = real.value
    return values, tuple(unmatched)


def link_items(
    matched: Matched, items: Sequence[Item], unanchored: np.ndarray, states: np.ndarray | None
) -> Linked:
    """Link each group by itself. `unanchored` is the forecast, NaN for an item with no score."""
    real, shares = (
        np.array([known.get(item.id, np.nan) for item in items])
        for known in (matched.difficulty, matched.p_correct)
    )
    forecasts = np.full((2, 3, len(items)), np.nan)  # difficulty, share; forecast, low, high
    linked = Linked(matched, {}, np.zeros(len(items), bool), notes=[*matched.notes])
    groups = np.array([item.extra.get(matched.by or "", "") for item in items])
    scored = np.isfinite(unanchored)
    for group in dict.fromkeys(groups.tolist()):
        rows = np.flatnonzero((groups == group) & scored)
        name = f"{matched.by} {group or '(blank)'}" if matched.by else ""
        if (count := np.isfinite(real[rows]).sum()) < linking.MIN_ANCHORS:
            linked.notes.append(
                f"Not linked{name and f' in {name}'}: a link needs {linking.MIN_ANCHORS} anchors "
                f"among the items that were scored, and there are {count}."
            )
            continue
        own, seen = [items[row] for row in rows.tolist()], None if states is None else states[rows]
        link_to = partial(_link, name, own, matched.topic, unanchored[rows], seen)
        link, summary = link_to(real[rows])
        linked.links.append(summary)
        forecasts[0][:, rows] = link.interval
        if np.isfinite(shares[rows]).sum() >= linking.MIN_ANCHORS:
            link = link if matched.in_shares else link_to(1 - shares[rows])[0]
            forecasts[1][:, rows], linked.trusted[rows] = 1 - link.interval[[0, 2, 1]], link.helps
    bounded = [matched.in_shares, True]
    forecasts[bounded] = forecasts[bounded].clip(0, 1)
    for stem, values in zip(("difficulty", "p_real"), forecasts, strict=True):
        linked.columns |= dict(zip((stem, f"{stem}_low", f"{stem}_high"), values, strict=True))
    linked.columns |= {"anchor_difficulty": real, "anchor_p_correct": shares}
    return linked


def _link(
    group: str,
    items: list[Item],
    topic: str | None,
    unanchored: np.ndarray,
    states: np.ndarray | None,
    real: np.ndarray,
) -> tuple[linking.Link, GroupLink]:
    known = np.isfinite(real)
    anchors = [item for item, is_anchor in zip(items, known, strict=True) if is_anchor]
    kin, folds = families_of(anchors, topic)
    link = linking.link(unanchored, states, real, kin)
    lengths = np.array([characters(item) for item in anchors])
    pearson = compare(real[known], link.forecast[known], lengths).pearson
    errors = link.error, link.baseline_error, link.margin
    return link, GroupLink(group, len(anchors), link.inputs, folds, link.helps, *errors, pearson)
