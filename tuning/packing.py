"""Batches with no padding, in which examples that begin alike are read once: a row is a tree."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from simulee.engine.tree import ROOT, Trie, shared_length
from tuning.recipe import Encoded


@dataclass(frozen=True)
class Row:
    tokens: Tensor  # [1, nodes]
    positions: Tensor  # [1, nodes]
    visible: Tensor  # [1, 1, nodes, nodes]: each node's ancestors, and itself
    askers: Tensor  # [labels]: the node whose logits predict each label
    labels: Tensor  # [labels]
    active: int  # how many of the last nodes are in student mode


def batches(examples: Sequence[Encoded], size: int, seed: str) -> list[list[Encoded]]:
    """One epoch. A batch draws on a few families, whose members share their first tokens."""
    rng, families = random.Random(seed), defaultdict(list)
    for example in rng.sample(examples, len(examples)):
        families[example.family].append(example)
    kin = max(1, size // 2)
    bundles = [same[n : n + kin] for same in families.values() for n in range(0, len(same), kin)]
    rng.shuffle(bundles)
    order = [example for bundle in bundles for example in bundle]
    return [order[n : n + size] for n in range(0, len(order), size)]


def deal(batch: Sequence[Encoded], workers: int, budget: int) -> list[list[list[Encoded]]]:
    """[worker][row][example]. Sorted, so that neighbours share the most."""
    ordered = sorted(batch)
    cuts = [len(ordered) * worker // workers for worker in range(workers + 1)]
    return [_fill(ordered[cuts[worker] : cuts[worker + 1]], budget) for worker in range(workers)]


def _fill(ordered: Sequence[Encoded], budget: int) -> list[list[Encoded]]:
    """Every node attends over its whole row, so a row ends at the budget, unless that would mean
    reading most of its last example again."""
    rows: list[list[Encoded]] = []
    size = 0
    for example in ordered:
        shared = shared_length(rows[-1][-1].tokens, example.tokens) if rows else 0
        size += len(example.tokens) - shared
        if not rows or size > max(budget, 2 * shared):
            rows.append([])
            size = len(example.tokens)
        rows[-1].append(example)
    return rows


def lay_out(examples: Sequence[Encoded], opener: int | None, device: torch.device) -> Row:
    """Nodes from an `opener` on go last, since an activated adapter acts on the end of a row."""
    trie, tokens, parents = Trie(), [], []

    def add(text: list[int]) -> list[int]:
        nodes = trie.follow(text)
        for token in text[len(nodes) :]:
            parents.append(nodes[-1] if nodes else ROOT)
            nodes.append(trie.add(parents[-1], token))
            tokens.append(token)
        return nodes

    for example in examples if opener is not None else ():
        add(example.tokens[: example.tokens.index(opener or 0)])
    history, askers, labels = len(tokens), [], []
    for example in examples:
        askers += add(example.tokens[:-1])[example.start - 1 :]
        labels += example.tokens[example.start :]
    visible = torch.eye(len(tokens), dtype=torch.bool)
    for node, parent in enumerate(parents):
        if parent != ROOT:
            visible[node] |= visible[parent]
    visible = visible.to(device)
    ids, wanted, targets = (torch.tensor(x, device=device) for x in ([tokens], askers, labels))
    positions = visible.sum(dim=1)[None] - 1
    return Row(ids, positions, visible[None, None], wanted, targets, len(tokens) - history)
