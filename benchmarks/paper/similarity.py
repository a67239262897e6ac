"""Marks science answers by their likeness to the reference: far cheaper than a good scorer."""

from dataclasses import replace

import numpy as np
import polars as pl
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.paper.samples import DATA, UNSEEN
from simulee import Run, read_bank

ANSWERS = DATA / "science-answers.jsonl"


class Marker:
    """A logistic curve on the cosine of the two, fitted to real answers of the training split."""

    def __init__(self, encoder: str) -> None:
        self._encoder = SentenceTransformer(encoder)
        bank = read_bank(DATA / "all-science.jsonl", ignore_media=True)
        self._references = {item.id: self._embed([item.keys[0]])[0] for item in bank}
        train, test = (
            pl.read_ndjson(ANSWERS).filter(split=split).sample(1000, seed=0)
            for split in ("train", UNSEEN)
        )
        self._curve = LogisticRegression().fit(self._cosines(train), train["correct"])
        said = self._curve.predict(self._cosines(test))
        self.macro_f1 = f1_score(test["correct"], said, average="macro")

    def marked(self, run: Run) -> Run:
        """A blank answer earns nothing here, so that every method is judged on every item."""
        chances = self._curve.predict_proba(self._cosines(run.responses))[:, 1]
        expected = pl.Series(chances) * (run.responses["text"].str.strip_chars() != "")
        responses = run.responses.with_columns(expected=expected)
        means = responses.group_by(id="item").agg(p_correct=pl.mean("expected"))
        return replace(run, items=run.items.update(means, on="id"), responses=responses)

    def _cosines(self, answers: pl.DataFrame) -> np.ndarray:
        references = [self._references[item] for item in answers["item"]]
        return (self._embed(answers["text"].to_list()) * references).sum(axis=1, keepdims=True)

    def _embed(self, texts: list[str]) -> np.ndarray:
        return self._encoder.encode(texts, normalize_embeddings=True)
