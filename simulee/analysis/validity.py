"""How well a run's forecast follows real difficulty, beside the text-length baseline."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from simulee.analysis.truth import Direction, Measure, Truth, read_truth
from simulee.errors import SimuleeError
from simulee.tables import column_name

RESAMPLES = 2000
MIN_ITEMS = 5
_FEW_ITEMS = 30
_BATCH = 200_000  # items drawn at once, which bounds memory
_REAL, _FORECAST, _LENGTH = range(3)
_LEFT_OUT = {
    "only_in_run": "in the run but not in the truth file",
    "only_in_truth": "in the truth file but not in the run",
    "no_forecast": "with no forecast, as no response was scored",
    "no_truth": "blank in the truth file",
    "no_group": "in no group",
}


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% bootstrap interval over items."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:+z.2f} [{self.low:+z.2f}, {self.high:+z.2f}]"


@dataclass(frozen=True)
class Correlations:
    forecast: Estimate | None = None
    baseline: Estimate | None = None
    difference: Estimate | None = None  # forecast minus baseline, on the same resamples


@dataclass(frozen=True)
class Comparison:
    n: int
    pearson: Correlations
    spearman: Correlations
    why_missing: str | None


@dataclass(frozen=True, repr=False)
class Validity(Comparison):
    """The comparison over all items. Positive means that harder items were forecast harder."""

    against: Measure
    higher_is: Direction
    by: str | None
    groups: Mapping[str, Comparison]
    left_out: Mapping[str, tuple[str, ...]]  # ids, by reason
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        parts = [(f"within {self.by}" if self.by else "all", self), *self.groups.items()]
        rows = [("", "Items", "", "Forecast", "Text length", "Difference")]
        for label, part in parts:
            for name, r in ("Pearson", part.pearson), ("Spearman", part.spearman):
                a, b, c = (str(e or "none") for e in (r.forecast, r.baseline, r.difference))
                head = (label, str(part.n)) if name == "Pearson" else ("", "")
                rows.append((*head, name, a, b, c))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            [
                f"Against real {self.against} (higher is {self.higher_is}), with 95% intervals.",
                "Positive means that harder items were forecast harder.\n",
                *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
                "",
                *(f"No figure ({label}): {p.why_missing}." for label, p in parts if p.why_missing),
                *(
                    f"Left out, {len(ids)} {_LEFT_OUT[reason]}: {some(ids)}."
                    for reason, ids in self.left_out.items()
                    if ids
                ),
                *self.notes,
            ]
        ).rstrip()


def evaluate(
    items: pl.DataFrame,
    truth: str | Path,
    by: str | None = None,
    *,
    against: Measure | None = None,
    higher_is: Direction | None = None,
    seed: int = 0,
) -> Validity:
    """Correlate a run's items (`id`, `difficulty`, `characters`) with a truth file."""
    real = read_truth(truth, against=against, higher_is=higher_is, by=by)
    groups, left_out = _match(items, real, by)
    n = sum(map(len, groups.values()))
    if n < MIN_ITEMS:
        reasons = (f"{len(ids)} {_LEFT_OUT[k]}: {some(ids)}" for k, ids in left_out.items() if ids)
        raise SimuleeError(
            f"A correlation needs {MIN_ITEMS} items with both a forecast and a real "
            f"{real.against}, and there are {n}{''.join(f'; {reason}' for reason in reasons)}. "
            f"Add items, or spell the ids in {truth} as the bank does."
        )
    # Each group's mean uses up one item.
    if n - len(groups) + 1 < MIN_ITEMS:
        raise SimuleeError(
            f"{by!r} splits {n} items into {len(groups)} groups, which leaves too few to compare "
            "within them. Give --by a column with fewer values."
        )

    rng = np.random.default_rng(seed)
    pooled, each = np.zeros((1 + RESAMPLES, 2, 3, 3)), {}
    for name, figures in groups.items():
        products = _resampled_products(figures, rng)
        pooled += products
        if by:
            each[name] = _compare(len(figures), products)
    notes = list(real.notes)
    if any(MIN_ITEMS <= size < _FEW_ITEMS for size in (n, *(part.n for part in each.values()))):
        notes.append(f"Intervals from fewer than {_FEW_ITEMS} items tend to be too narrow.")
    return Validity(
        **vars(_compare(n, pooled)),
        against=real.against,
        higher_is=real.higher_is,
        by=by,
        groups=each,
        left_out=left_out,
        notes=tuple(notes),
    )


def compare(real: np.ndarray, forecast: np.ndarray, length: np.ndarray) -> Comparison:
    """One group's correlations. Each array rises with difficulty."""
    figures = np.column_stack([real, forecast, length])
    return _compare(len(real), _resampled_products(figures, np.random.default_rng(0)))


def _match(
    items: pl.DataFrame, truth: Truth, by: str | None
) -> tuple[dict[str, np.ndarray], dict[str, tuple[str, ...]]]:
    """Each group's [item, (real, forecast, length)] figures, and the ids that are in none."""
    if absent := [name for name in ("id", "difficulty", "characters") if name not in items.columns]:
        raise SimuleeError(f"The run's items have no {absent[0]} column. Run the simulation again.")
    columns = {column_name(name): name for name in items.columns}
    if by and column_name(by) not in (known := dict.fromkeys([*columns, *truth.columns])):
        raise SimuleeError(
            f"Neither the run's items nor the truth file has a column {by!r}. "
            f"Give --by one of: {', '.join(known)}."
        )
    grouping = columns.get(column_name(by or ""))
    rows = items.select(
        pl.col("id").cast(pl.String).str.strip_chars(),
        pl.col("difficulty", "characters").cast(pl.Float64).fill_null(np.nan),
        group=pl.col(grouping).cast(pl.String).fill_null("") if by and grouping else pl.lit(""),
    ).rows()
    run = {row[0]: row[1:] for row in rows}
    if len(run) < len(rows):
        raise SimuleeError("The run's items repeat an id. Keep one row for each item.")

    left_out: dict[str, list[str]] = {reason: [] for reason in _LEFT_OUT}
    left_out["only_in_run"] = sorted(run.keys() - {item.id for item in truth.items})
    groups = defaultdict(list)
    sign = 1 if truth.higher_is == "harder" else -1
    # Sorted, so that the order of a file's rows does not move the intervals.
    for item in sorted(truth.items, key=lambda item: item.id):
        if item.id not in run:
            left_out["only_in_truth"].append(item.id)
            continue
        forecast, length, group = run[item.id]
        group = item.group or group.strip()
        if not np.isfinite(forecast):
            left_out["no_forecast"].append(item.id)
        elif item.value is None:
            left_out["no_truth"].append(item.id)
        elif by and not group:
            left_out["no_group"].append(item.id)
        else:
            groups[group].append((sign * item.value, forecast, length))
    names = sorted(groups, key=lambda name: name.zfill(20) if name.isdigit() else name)
    return (
        {name: np.array(groups[name]) for name in names},
        {reason: tuple(ids) for reason, ids in left_out.items()},
    )


def _resampled_products(figures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The products of a group as it is, then of each resample of its items."""
    n = len(figures)
    step = max(1, _BATCH // n)
    columns = figures.T
    places = np.array([np.unique(x, return_inverse=True)[1] for x in np.nan_to_num(columns)])
    batches = [_products(columns[None], places[None])]
    for start in range(0, RESAMPLES, step):
        drawn = rng.integers(n, size=(min(step, RESAMPLES - start), n))
        batches.append(
            _products(*(x.take(drawn, axis=1).swapaxes(0, 1) for x in (columns, places)))
        )
    return np.concatenate(batches)


def _average_ranks(places: np.ndarray) -> np.ndarray:
    """Rank each row, up to a constant, by counting its places instead of sorting it again."""
    bins = places + np.arange(0, places.size, places.shape[-1]).reshape(*places.shape[:-1], 1)
    counts = np.bincount(bins.ravel())
    return (counts.cumsum() - counts / 2)[bins]


def _products(samples: np.ndarray, places: np.ndarray) -> np.ndarray:
    """[sample, column, item] to [sample, (Pearson, Spearman), column, column] centred products.

    Adding these over groups pools the groups without their means.
    """
    ranks = np.where(np.isnan(samples), np.nan, _average_ranks(places))
    both = np.stack([samples, ranks], axis=1)
    both -= both[..., :1].copy()  # makes a constant column exactly zero, which its mean may not
    both -= both.mean(axis=-1, keepdims=True)
    both[:, 1] /= samples.shape[-1]  # or a rank in a large group would outweigh one in a small
    return np.einsum("smin,smjn->smij", both, both)


def _compare(n: int, products: np.ndarray) -> Comparison:
    if n < MIN_ITEMS:
        return Comparison(n, Correlations(), Correlations(), f"fewer than {MIN_ITEMS} items")
    spread = np.sqrt(np.diagonal(products, axis1=2, axis2=3))  # [sample, method, column]
    with np.errstate(divide="ignore", invalid="ignore"):
        r = np.clip(products[:, :, _REAL] / (spread[..., [_REAL]] * spread), -1, 1)
    pearson, spearman = (
        Correlations(estimate(forecast), estimate(length), estimate(forecast - length))
        for forecast, length in zip(r[..., _FORECAST].T, r[..., _LENGTH].T, strict=True)
    )
    reasons = [
        f"{name} does not vary" if size == 0 else f"{name} is not known for every item"
        for name, size in zip(
            ("real difficulty", "the forecast", "text length"), spread[0, 0], strict=True
        )
        if not size > 0
    ]
    return Comparison(n, pearson, spearman, "; ".join(reasons) or None)


def estimate(samples: np.ndarray) -> Estimate | None:
    if np.isnan(samples[0]):
        return None
    # A resample in which a column happens to be constant has no correlation.
    low, high = np.nanpercentile(samples, [2.5, 97.5])
    return Estimate(float(samples[0]), float(low), float(high))


def some(ids: tuple[str, ...]) -> str:
    return ", ".join(map(repr, ids[:5])) + (f" and {len(ids) - 5} more" if ids[5:] else "")
