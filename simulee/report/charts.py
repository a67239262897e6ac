"""The numbers behind the charts of the whole class. `templates/charts.js` draws them."""

from typing import Any

import numpy as np

from simulee.analysis.classical import totals
from simulee.analysis.study import Study
from simulee.report.items import plain

_NAMED_ITEMS = 40  # past this, a Wright map counts its items instead of naming them


def charts(study: Study, names: list[str]) -> dict[str, Any]:
    found = {"scores": _scores(study)}
    if rasch := study.statistics.rasch or study.sketch:
        given = study.matrix.given.any(axis=1)
        found["wright"] = _wright(rasch.ability[given], rasch.difficulty, names)
    if fit := study.statistics.two_parameter or rasch:
        abilities = np.linspace(-4, 4, 81) * max(1, fit.spread)
        information = fit.information(abilities)
        found["information"] = {
            "x": plain(abilities),
            "y": plain(information),
            "peak": abilities[information.argmax()],
        }
    return found


def _scores(study: Study) -> dict[str, Any]:
    """A short test gets a bar for each total, since equal bins would cut its totals unevenly."""
    count = len(study.items)
    edges = (np.arange(count + 2) - 0.5) / count if count <= 60 else np.linspace(0, 1, 21)
    shares = totals(study.matrix)
    return {"x": _centres(edges), "y": np.histogram(shares[np.isfinite(shares)], edges)[0].tolist()}


def _wright(ability: np.ndarray, difficulty: np.ndarray, names: list[str]) -> dict[str, Any]:
    placed = np.flatnonzero(np.isfinite(difficulty))
    edges = np.histogram_bin_edges(np.concatenate([ability, difficulty[placed]]), 20)
    rows: list[list[str]] = [[] for _ in edges[1:]]
    for item, row in zip(placed, np.digitize(difficulty[placed], edges[1:-1]), strict=True):
        rows[row].append(names[item])
    return {
        "y": _centres(edges),
        "students": np.histogram(ability, edges)[0].tolist(),
        "items": [len(row) for row in rows],
        "names": [", ".join(row[:8]) + (", …" if row[8:] else "") for row in rows],
        "named": len(placed) <= _NAMED_ITEMS,
        "unplaced": len(names) - len(placed),
    }


def _centres(edges: np.ndarray) -> list[float]:
    return plain((edges[1:] + edges[:-1]) / 2)
