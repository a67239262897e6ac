"""What a student is: a ratio between two bounds' logits, and a way to pick a token from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from simulee.engine.chance import seeds_on, uniform
from simulee.engine.requests import Noise, Student

MASKED = -1e9  # finite, because a weight of zero times -inf is NaN
BLOCK = 256  # a token is picked in two rounds: a block of the vocabulary, then a place in it


def mix(upper: Tensor, lower: Tensor, ratio: Tensor) -> Tensor:
    """(1 - ratio) * lower + ratio * upper, exact at both ends."""
    return torch.lerp(lower, upper, ratio)


Occasion = tuple[str, int, int]  # request, prompt and step
Law = list[float]


@dataclass(frozen=True)
class Node:
    """Students who have written the same tokens, in order of ratio, and their rows of logits."""

    upper_row: int
    lower_row: int
    students: Sequence[Student]
    occasion: Occasion
    top_p: float = 1.0


Probe = tuple[int, int]  # a node and one of its students, by position


def read_options(
    upper: Tensor, lower: Tensor, nodes: Sequence[Node], options: Sequence[list[int]]
) -> list[list[Law]]:
    """For each node, the exact law over its options: the upper bound's, then each student's."""
    if not nodes:
        return []
    most, device = max(map(len, options)), upper.device
    ratios = [[1.0, *(student.ratio for student in node.students)] for node in nodes]
    owners = torch.tensor([n for n, each in enumerate(ratios) for _ in each], device=device)
    rows = torch.tensor([(node.upper_row, node.lower_row) for node in nodes], device=device)[owners]
    tokens = torch.tensor([o + [-1] * (most - len(o)) for o in options], device=device)[owners]
    weights = upper.new_tensor([[ratio] for each in ratios for ratio in each])
    logits = mix(upper[rows[:, :1], tokens], lower[rows[:, 1:], tokens], weights)
    laws = iter(logits.masked_fill_(tokens < 0, -torch.inf).softmax(-1).tolist())
    return [
        [law[: len(own)] for law in islice(laws, len(each))]
        for each, own in zip(ratios, options, strict=True)
    ]


def perturbed(logits: Tensor, met: Sequence[tuple[Noise, Occasion]]) -> Tensor:
    """A whole class meets the same noise, so that it mixes like any lower bound."""
    entropies = [Student("noise", 0, seed=noise.seed).entropy(*occasion) for noise, occasion in met]
    seeds = seeds_on(logits.device, entropies).split(_at_once(logits))
    normal = [torch.special.ndtri(uniform(some, logits.shape[1])).float() for some in seeds]
    return logits + torch.cat(normal) * logits.new_tensor([[noise.spread] for noise, _ in met])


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
    if not probes:
        return {}
    pickers = [(nodes[n], nodes[n].students[s]) for n, s in probes]
    rows = torch.tensor([(n.upper_row, n.lower_row) for n, _ in pickers], device=upper.device)
    settings = upper.new_tensor([(s.ratio, s.temperature, n.top_p) for n, s in pickers])
    if sampled := pickers[0][1].temperature:
        seeds = seeds_on(upper.device, [s.entropy(*node.occasion) for node, s in pickers])
    tokens, size = [], _at_once(upper)
    for some in (slice(start, start + size) for start in range(0, len(probes), size)):
        ratios, temperatures, top_ps = settings[some].split(1, 1)
        logits = mix(
            upper.index_select(0, rows[some, 0]), lower.index_select(0, rows[some, 1]), ratios
        )
        if sampled and any(node.top_p < 1 for node, _ in pickers[some]):
            _keep_nucleus(logits, temperatures, top_ps)
        if spare := -logits.shape[1] % BLOCK:
            logits = F.pad(logits, (0, spare), value=MASKED)
        blocks = logits.unflatten(1, (-1, BLOCK))  # [probes, blocks, BLOCK]
        tokens.append(_sample(blocks, temperatures, seeds[some]) if sampled else _best(blocks))
    return dict(zip(probes, torch.cat(tokens).tolist(), strict=True))


def _at_once(logits: Tensor) -> int:
    return 256 if logits.is_cuda else 8  # on a CPU, few enough rows to stay in its cache


def _keep_nucleus(logits: Tensor, temperatures: Tensor, top_ps: Tensor) -> None:
    """Mask, in place, all but the fewest likeliest tokens that hold `top_p` of each row's law."""
    laws = ((logits - logits.amax(-1, keepdim=True)) / temperatures).softmax(-1)
    likeliest, cut = laws.topk(min(BLOCK, laws.shape[1])).values, top_ps < 1
    if (cut & (likeliest.sum(-1, keepdim=True) < top_ps)).any():  # seldom, and a sort is slow
        likeliest = laws.sort(descending=True).values
    last = (likeliest.cumsum(-1)[:, :-1] < top_ps).sum(-1, keepdim=True)
    logits.masked_fill_(cut & (laws < likeliest.gather(1, last)), MASKED)


def _best(blocks: Tensor) -> Tensor:
    """The argmax, several times faster on a CPU than torch's own over a whole vocabulary."""
    block = blocks.amax(-1).argmax(-1)
    return block * BLOCK + _chosen(blocks, block).argmax(-1)


def _sample(blocks: Tensor, temperatures: Tensor, seeds: Tensor) -> Tensor:
    """An exact draw by the Gumbel trick, which rounding flips far less often than a CDF's."""
    count = blocks.shape[1]
    noise = -(-uniform(seeds, count + BLOCK).log()).log().float()
    peaks = blocks.amax(-1)
    # Subtract before dividing, so that a tiny temperature cannot overflow.
    within = blocks.sub_(peaks[..., None]).div_(temperatures[..., None])
    between = (peaks - peaks.amax(-1, keepdim=True)) / temperatures + within.exp().sum(-1).log()
    block = (between + noise[:, :count]).argmax(-1)
    place = (_chosen(within, block) + noise[:, count:]).argmax(-1)
    return block * BLOCK + place


def _chosen(blocks: Tensor, block: Tensor) -> Tensor:
    return blocks[torch.arange(len(blocks), device=blocks.device), block]
