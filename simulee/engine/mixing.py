"""What a student is: a ratio between two bounds' logits, and a way to pick a token from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from simulee.engine.requests import Noise, Student

MASKED = -1e9  # finite, because a weight of zero times -inf is NaN
BLOCK = 256  # a token is picked in two rounds: a block of the vocabulary, then a place in it


def mix(upper: Tensor, lower: Tensor, ratio: Tensor) -> Tensor:
    """(1 - ratio) * lower + ratio * upper, exact at both ends."""
    return torch.lerp(lower, upper, ratio)


@dataclass(frozen=True)
class Node:
    """Students who have written the same tokens, in order of ratio, and their rows of logits."""

    upper_row: int
    lower_row: int
    students: Sequence[Student]
    occasion: tuple[str, int, int]  # request, prompt and step
    top_p: float = 1.0


Probe = tuple[int, int]  # a node and one of its students, by position


def read_options(upper: Tensor, lower: Tensor, node: Node, options: list[int]) -> list[list[float]]:
    """Each student's exact probability for each option token."""
    ratios = upper.new_tensor([[student.ratio] for student in node.students])
    logits = mix(upper[node.upper_row, options], lower[node.lower_row, options], ratios)
    return logits.softmax(-1).tolist()


def perturbed(logits: Tensor, noise: Noise, occasion: tuple[str, int, int]) -> Tensor:
    """A whole class meets the same noise, so that it mixes like any lower bound."""
    stream = np.random.default_rng(Student("noise", 0, seed=noise.seed).entropy(*occasion))
    return logits + noise.spread * logits.new_tensor(
        stream.standard_normal(logits.shape, "float32")
    )


def next_tokens(upper: Tensor, lower: Tensor, nodes: Sequence[Node]) -> list[dict[int, list[int]]]:
    """For each node, which of its students write which token."""
    sampled = [
        (n, s)
        for n, node in enumerate(nodes)
        for s, student in enumerate(node.students)
        if student.temperature
    ]
    tokens = _bisect(upper, lower, nodes) | _pick(upper, lower, nodes, sampled)
    groups: list[dict[int, list[int]]] = [defaultdict(list) for _ in nodes]
    for (n, s), token in sorted(tokens.items()):
        groups[n][token].append(s)
    return groups


def _bisect(upper: Tensor, lower: Tensor, nodes: Sequence[Node]) -> dict[Probe, int]:
    """Greedy students' tokens. A token that wins at two ratios wins at every ratio between."""
    runs = [
        [(n, s) for s, student in enumerate(node.students) if not student.temperature]
        for n, node in enumerate(nodes)
    ]
    tokens: dict[Probe, int] = {}
    while runs := [run for run in runs if run]:
        ends = {probe for run in runs for probe in (run[0], run[-1]) if probe not in tokens}
        tokens |= _pick(upper, lower, nodes, sorted(ends))
        disputed = []
        for run in runs:
            if tokens[run[0]] == tokens[run[-1]]:
                tokens |= dict.fromkeys(run, tokens[run[0]])
            elif len(run) > 2:
                cuts = (0, len(run) // 2, len(run) - 1)
                disputed += [run[first : last + 1] for first, last in pairwise(cuts)]
        runs = disputed
    return tokens


def _pick(
    upper: Tensor, lower: Tensor, nodes: Sequence[Node], probes: list[Probe]
) -> dict[Probe, int]:
    """Scan the vocabulary once for each probe. The probes are all greedy or all sampled."""
    size = 256 if upper.is_cuda else 8  # on a CPU, few enough rows to stay in its cache
    tokens: list[int] = []
    for start in range(0, len(probes), size):
        chunk = [(nodes[n], nodes[n].students[s]) for n, s in probes[start : start + size]]
        rows = torch.tensor([(n.upper_row, n.lower_row) for n, _ in chunk], device=upper.device)
        ratios = upper.new_tensor([[student.ratio] for _, student in chunk])
        logits = mix(upper.index_select(0, rows[:, 0]), lower.index_select(0, rows[:, 1]), ratios)
        for row, (node, student) in zip(logits, chunk, strict=True):
            if student.temperature and node.top_p < 1:
                _keep_nucleus(row, student.temperature, node.top_p)
        if spare := -logits.shape[1] % BLOCK:
            logits = F.pad(logits, (0, spare), value=MASKED)
        blocks = logits.unflatten(1, (-1, BLOCK))  # [probes, blocks, BLOCK]
        tokens += (_sample(blocks, chunk) if chunk[0][1].temperature else _best(blocks)).tolist()
    return dict(zip(probes, tokens, strict=True))


def _keep_nucleus(logits: Tensor, temperature: float, top_p: float) -> None:
    """Mask, in place, all but the fewest likeliest tokens that hold `top_p` of the law."""
    law = ((logits - logits.max()) / temperature).softmax(-1)
    likeliest = law.topk(min(BLOCK, len(law))).values
    if likeliest.sum() < top_p:  # seldom, and a whole sort is slow
        likeliest = law.sort(descending=True).values
    last = (likeliest.cumsum(-1)[:-1] < top_p).sum()
    logits.masked_fill_(law < likeliest[last], MASKED)


def _best(blocks: Tensor) -> Tensor:
    """The argmax, several times faster on a CPU than torch's own over a whole vocabulary."""
    block = blocks.amax(-1).argmax(-1)
    return block * BLOCK + blocks[torch.arange(len(blocks)), block].argmax(-1)


def _sample(blocks: Tensor, chunk: list[tuple[Node, Student]]) -> Tensor:
    """An exact draw by the Gumbel trick, which rounding flips far less often than a CDF's."""
    count = blocks.shape[1]
    streams = [np.random.default_rng(student.entropy(*node.occasion)) for node, student in chunk]
    noise = blocks.new_tensor(np.stack([stream.gumbel(size=count + BLOCK) for stream in streams]))
    temperatures = blocks.new_tensor([[student.temperature] for _, student in chunk])
    peaks = blocks.amax(-1)
    # Subtract before dividing, so that a tiny temperature cannot overflow.
    within = blocks.sub_(peaks[..., None]).div_(temperatures[..., None])
    between = (peaks - peaks.amax(-1, keepdim=True)) / temperatures + within.exp().sum(-1).log()
    block = (between + noise[:, :count]).argmax(-1)
    place = (within[torch.arange(len(blocks)), block] + noise[:, count:]).argmax(-1)
    return block * BLOCK + place
