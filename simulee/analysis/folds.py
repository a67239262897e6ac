"""Folds that keep each topic, and each set of near-twin items, together."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components

from simulee.items import Item

TWINS = 0.8  # the cosine between two items' sets of word pairs, with numbers all alike
MIN_FAMILIES = 4
TOPICS, NEAR_TWINS, SINGLE_ITEMS = "whole topics", "sets of near twins", "single items"
_ROWS = 500  # compared at once, which bounds memory


def families_of(items: Sequence[Item], topic: str | None) -> tuple[np.ndarray, str]:
    """`topic` names one of the bank's columns."""
    texts = [" ".join((item.question, *sorted(item.options))) for item in items]
    return families(texts, [item.extra.get(topic or "", "") for item in items])


def families(texts: Sequence[str], topics: Sequence[str]) -> tuple[np.ndarray, str]:
    """A number for each item, shared with its kin, and the closest kinship that leaves enough."""
    twins = _twins(texts)
    by_topic = _incidence([[topic or n] for n, topic in enumerate(topics)])
    # Each item is joined to its topic's first, since a link for each pair would be quadratic.
    firsts = by_topic.argmax(axis=0)[by_topic.indices]
    mates = eye_array(len(texts), format="csr")[firsts]
    kinships = {TOPICS: twins + mates, NEAR_TWINS: twins} if any(topics) else {NEAR_TWINS: twins}
    for name, kin in kinships.items():
        count, numbers = connected_components(kin, directed=False)
        if count >= MIN_FAMILIES:
            return numbers, name
    return np.arange(len(texts)), SINGLE_ITEMS


def deal(families: np.ndarray, count: int) -> list[np.ndarray]:
    """Up to `count` masks over the items. The largest family goes first, to the smallest fold."""
    _, family, sizes = np.unique(families, return_inverse=True, return_counts=True)
    filled, fold = np.zeros(min(count, len(sizes))), np.zeros(len(sizes))
    for number in np.argsort(-sizes, kind="stable"):
        fold[number] = emptiest = filled.argmin()
        filled[emptiest] += sizes[number]
    return [fold[family] == number for number in range(len(filled))]


def _twins(texts: Sequence[str]) -> csr_array:
    words = [["", *re.findall(r"\w+|\S", re.sub(r"\d+", "0", text.casefold()))] for text in texts]
    pairs = _incidence([list(pairwise(text)) for text in words])
    pairs = csr_array(pairs / np.sqrt(pairs.sum(axis=1).clip(1))[:, None])
    links = eye_array(len(texts), format="csr")
    # Each item keeps one link, to its family's first: a bank made from one template is all twins.
    for start in range(0, len(texts), _ROWS):
        found = pairs[start : start + _ROWS] @ pairs.T >= TWINS
        block = eye_array(len(texts), found.shape[0], k=-start) @ found
        _, numbers = connected_components(links + block, directed=False)
        links = eye_array(len(texts), format="csr")[
            np.unique(numbers, return_index=True)[1][numbers]
        ]
    return links


def _incidence(rows: Sequence[Sequence[object]]) -> csr_array:
    """[rows, distinct values]: 1 where a row holds the value."""
    columns: dict[object, int] = {}
    places = [sorted({columns.setdefault(value, len(columns)) for value in row}) for row in rows]
    ends = np.cumsum([0, *map(len, places)])
    cells = np.ones(ends[-1]), [place for row in places for place in row], ends
    return csr_array(cells, shape=(len(rows), len(columns)))
