"""How like real students' written answers a run's are, beside how like each other real ones are."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from huggingface_hub import try_to_load_from_cache
from scipy.linalg import qr, svdvals
from scipy.special import rel_entr

from simulee.analysis.validity import some
from simulee.errors import SimuleeError, gist
from simulee.tables import read_records

ENCODER = "sentence-transformers/multi-qa-mpnet-base-dot-v1"  # the paper's
SEEDS = 5
MIN_ANSWERS, MIN_FOR_MAUVE, MOST_ANSWERS = 10, 100, 2000  # in a sample
BINS = 50  # of cosine similarity, from -1 to 1
_FETCHED_LAST = "1_Pooling/config.json"  # of an encoder's files
_ITEM, _TEXT = (
    ("item", "item_id", "question_id", "id"),
    ("text", "student_answer", "response", "answer"),
)

Answers = Mapping[str, Sequence[str]]  # by item


@dataclass(frozen=True)
class Spread:
    """The mean over seeds, and their range."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Distances:
    fid: Spread
    mauve: Spread | None
    diversity_kl: Spread


@dataclass(frozen=True, repr=False)
class Realism:
    encoder: str
    items: int
    answers: int  # in each sample
    simulated: Distances  # from real answers
    real: Distances  # from other real answers: the best that samples of this size can show

    def __repr__(self) -> str:
        rows = {
            "fid": "FID (lower)",
            "mauve": "MAUVE (higher)",
            "diversity_kl": "Diversity KL (lower)",
        }
        lines = [
            f"Realism, by {self.encoder}: samples of {self.answers:,} answers to {self.items:,} "
            f"items, with the range over {SEEDS} seeds.\n",
            f"{'(What is better)':22}{'Simulated against real':28}Real against real",
            *(
                f"{title:22}{getattr(self.simulated, name)!s:28}{getattr(self.real, name)}"
                for name, title in rows.items()
                if getattr(self.real, name)
            ),
        ]
        few = f"MAUVE needs {MIN_FOR_MAUVE} answers, so these are too few. Add students or items."
        return "\n".join(lines + [few] * (self.real.mauve is None))


def realism(responses: pl.DataFrame, answers: str | Path, encoder: str = ENCODER) -> Realism:
    """Compare what a run's students wrote with real answers: a file with `item` and `text`."""
    real, simulated = read_answers(Path(answers)), defaultdict[str, list[str]](list)
    if "text" not in responses:
        raise SimuleeError("realism needs a simulation, and this run is of real students.")
    for item, text in responses.filter(status="ok").select("item", "text").rows():
        simulated[item] += [text.strip()] * bool(text.strip())
    # An item gives as many to each side, and keeps as many real ones again for the floor.
    sizes = {item: min(len(simulated[item]), len(texts) // 2) for item, texts in real.items()}
    if (total := sum(sizes.values())) < MIN_ANSWERS:
        ids = tuple(responses["item"].unique(maintain_order=True))
        raise SimuleeError(
            f"realism needs {MIN_ANSWERS} simulated answers that each have two real ones to the "
            f"same item, and there are {total}. The run's items include {some(ids)}, and "
            f"{answers}'s {some(tuple(real))}."
        )
    samples = [_sample(simulated, real, sizes, random.Random(seed)) for seed in range(SEEDS)]
    texts = sorted({text for sample in samples for side in sample for text in side})
    vectors = dict(zip(texts, _embed(texts, encoder), strict=True))
    embedded = [
        [np.array([vectors[t] for t in side], float) for side in sample] for sample in samples
    ]
    ours, floor = (_distances([(s[0], s[side]) for s in embedded]) for side in (1, 2))
    return Realism(encoder, sum(map(bool, sizes.values())), len(samples[0][0]), ours, floor)


def read_answers(path: Path) -> Answers:
    records, answers = read_records(path, (*_ITEM, *_TEXT)), defaultdict(list)
    columns = {name for record in records for name in record.fields}
    item, text = (
        next((name for name in names if name in columns), None) for names in (_ITEM, _TEXT)
    )
    if not (item and text):
        raise SimuleeError(
            f"{path} needs a row for each real answer, with columns `item` and `text`."
        )
    for record in records:
        id_, written = record.text(item), record.text(text)
        if id_ and written:
            answers[id_].append(written.encode(errors="replace").decode())
    return {id_: sorted(answers[id_]) for id_ in sorted(answers)}


def fid(first: np.ndarray, second: np.ndarray) -> float:
    """From singular values, as a matrix square root is unsound with fewer rows than columns."""
    a, b = (qr((x - x.mean(0)) / np.sqrt(len(x) - 1), mode="economic")[1] for x in (first, second))
    shift = np.square(first.mean(0) - second.mean(0)).sum()
    return max(0.0, shift + np.square(a).sum() + np.square(b).sum() - 2 * svdvals(a @ b.T).sum())


def diversity_kl(real: np.ndarray, other: np.ndarray) -> float:
    """KL(real ‖ other) of the histograms of pairwise cosines, with one count added to each bin."""

    def histogram(vectors: np.ndarray) -> np.ndarray:
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        cosines = (unit @ unit.T)[np.triu_indices(len(unit), 1)].clip(-1, 1)
        counts = np.histogram(cosines, BINS, (-1, 1))[0] + 1
        return counts / counts.sum()

    return float(rel_entr(histogram(real), histogram(other)).sum())


def mauve(real: np.ndarray, other: np.ndarray) -> float:
    from unittest.mock import patch

    import faiss
    from mauve import compute_mauve

    # MAUVE chooses a cluster for every 20 answers, and faiss would warn of that at each call.
    with patch.object(faiss, "Kmeans", partial(faiss.Kmeans, min_points_per_centroid=1)):
        return float(compute_mauve(p_features=real, q_features=other, verbose=False).mauve)


def _sample(
    simulated: Answers, real: Answers, sizes: dict[str, int], rng: random.Random
) -> list[tuple[str, ...]]:
    """Real answers, simulated ones and other real ones, to the same items."""
    triples: list[tuple[str, ...]] = []
    for item, size in sizes.items():
        theirs = rng.sample(real[item], 2 * size)
        triples += zip(theirs[:size], rng.sample(simulated[item], size), theirs[size:], strict=True)
    return list(zip(*rng.sample(triples, min(len(triples), MOST_ANSWERS)), strict=True))


def _distances(pairs: list[tuple[np.ndarray, np.ndarray]]) -> Distances:
    def spread(measure: Callable[[np.ndarray, np.ndarray], float]) -> Spread:
        values = [float(measure(*pair)) for pair in pairs]
        return Spread(sum(values) / len(values), min(values), max(values))

    enough = len(pairs[0][0]) >= MIN_FOR_MAUVE
    return Distances(spread(fid), spread(mauve) if enough else None, spread(diversity_kl))


def _embed(texts: list[str], encoder: str) -> np.ndarray:
    try:
        import mauve  # noqa: F401  (to hear of it before the slow part)
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise SimuleeError(
            "realism needs an extra. Install simulee[realism], or run `uv sync --extra realism`."
        ) from None
    try:
        # Given a name, it asks the hub about adapters even with `local_files_only`.
        last = not Path(encoder).is_dir() and try_to_load_from_cache(encoder, _FETCHED_LAST)
        model = SentenceTransformer(str(Path(last).parents[1]) if type(last) is str else encoder)
    except Exception as error:  # the hub's errors and a damaged folder's share no base
        raise SimuleeError(
            f"cannot load {encoder}: {gist(error)}. Name another --encoder."
        ) from None
    return model.encode(texts, show_progress_bar=False)
