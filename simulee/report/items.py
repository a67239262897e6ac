"""What the page shows of each item. A shareable page's views never receive its text or key."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from simulee.analysis.flags import Finding
from simulee.analysis.study import Study
from simulee.engine.requests import Reply
from simulee.report.words import FLAGS

MOST_ITEMS = 5000  # on the page; the workbook and items.csv have them all


@dataclass
class Row:
    """An option, or the item as a whole, by ability group."""

    label: str
    is_key: bool
    by_group: list[float | None]
    share: float | None
    r: float | None = None
    text: str = ""


@dataclass
class ItemView:
    number: int  # its place in the run, from 1
    name: str
    figures: dict[str, Any]
    findings: list[Finding]
    rows: list[Row]
    question: str = ""
    key: str = ""
    extra: dict[str, str] = field(default_factory=dict)
    voices: list[dict[str, Any]] = field(default_factory=list)  # what a few students wrote
    look: Reply | None = None


def plain(values: np.ndarray) -> list[Any]:
    """As JSON and templates take them: None for NaN."""
    return np.ma.masked_invalid(values.round(4)).tolist()


def worst_first(study: Study) -> list[int]:
    flagged = [i for i, findings in enumerate(study.findings) if findings]
    return sorted(flagged, key=lambda i: study.findings[i][0].rank)


def names(study: Study, shareable: bool) -> list[str]:
    """An id may hold a question or its answer, unless all are one short word and a number."""
    ids = study.items["id"].to_list()
    stems = {id_.rstrip("0123456789") for id_ in ids}
    safe = not shareable or (len(ids) > 1 == len(stems) and re.fullmatch(r"[\w-]{0,9}", min(stems)))
    return ids if safe else [f"Item {number}" for number in range(1, len(ids) + 1)]


def views(study: Study, shareable: bool) -> dict[int, ItemView]:
    """By position, in the bank's order."""
    shown = sorted([*dict.fromkeys([*worst_first(study), *range(len(study.items))])][:MOST_ITEMS])
    figures = study.items.select(pl.selectors.numeric(), "irt_note")[shown].to_dicts()
    labels, correct = names(study, shareable), plain(study.groups.correct.T)
    made = {}
    for i, row in zip(shown, figures, strict=True):
        whole = Row("Correct", False, correct[i], row["p_correct"], row["point_biserial"])
        findings = [Finding(f.flag, FLAGS[f.flag].meaning) for f in study.findings[i]]
        made[i] = ItemView(i + 1, labels[i], row, findings, [whole])
    if not shareable:
        _add_content(study, made)
    return made


def _add_content(study: Study, made: dict[int, ItemView]) -> None:
    columns = (study.groups.picked.T, study.picked, study.statistics.option_r)
    by_option, voices = list(zip(*map(plain, columns), strict=True)), _voices(study)
    for i, view in made.items():
        entry = study.sitting.entries[i]
        view.findings, view.key = study.findings[i], " | ".join(entry.keys)
        view.voices = voices.get(entry.id, [])
        view.look = study.simulation.glimpses.looks.get(entry.id) if study.simulation else None
        texts = dict(zip(entry.labels, entry.item.options if entry.item else (), strict=False))
        options = zip(entry.labels, by_option[study.matrix.options(i)], strict=True)
        rows = [
            Row(x, x in entry.keys, g, all_, r, texts.get(x, "")) for x, (g, all_, r) in options
        ]
        if any(row.share for row in rows):
            view.rows = rows
        else:  # scores came without choices
            view.rows += [Row(r.label, r.is_key, [], None, text=r.text) for r in rows if r.text]
        if entry.item:
            view.question = entry.item.question
            view.extra = {name: value for name, value in entry.item.extra.items() if value}


def _voices(study: Study) -> dict[str, list[dict[str, Any]]]:
    if not study.simulation:
        return {}
    ranked = study.students.sort("ratio", "accuracy", "student")["student"]
    # In a class of one or two, the later names win.
    levels = {ranked[len(ranked) // 2]: "Middling", ranked[0]: "Weak", ranked[-1]: "Strong"}
    chosen = study.sitting.responses.filter(pl.col("student").is_in(list(levels))).sort("ratio")
    voices: dict[str, list[dict[str, Any]]] = {}
    for row in chosen.drop("prompt").iter_rows(named=True):
        voices.setdefault(row["item"], []).append(row | {"level": levels[row["student"]]})
    return voices
