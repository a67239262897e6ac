"""A step as the small tables that the attention kernel reads. They grow with rows plus nodes.

A *run* is consecutive rows that each follow the last. A row attends to a node if the node is an
ancestor of its run's end, and stands no later than the row. So a node needs a bit for each run,
not for each row, and a tree's runs are taken 32 at a time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from torch import Tensor

from simulee.engine.network import Rows

SCRATCH = 0  # the slot that padding writes to
RUNS = 32


@dataclass(frozen=True)
class Plan:
    rows: np.ndarray  # token, position, slot, and the bit of its run
    wanted: np.ndarray
    tiles: np.ndarray  # a stretch of rows and one of nodes, each as its first and its length
    nodes: np.ndarray  # slot, position, and the bits of the runs that descend from it

    @classmethod
    def of(cls, rows: Rows, slots: dict[int, np.ndarray], tile: int) -> "Plan":
        """`slots` has each tree's by node, and `tile` is the most rows in one."""
        bits: list[int] = []
        tiles, nodes, own, listed = [], [], [], 0
        for tree, parents in rows.parents.items():
            lineage = rows.lineages[tree]
            old, positions = len(lineage) - len(parents), np.array(lineage.positions)
            own.append(slots[tree][old:])
            breaks = (n for n, parent in enumerate(parents, old) if n == old or parent != n - 1)
            edges = [*breaks, len(lineage)]
            for group in (edges[n : n + RUNS + 1] for n in range(0, len(edges) - 1, RUNS)):
                seen = lineage.seen_by([end - 1 for end in group[1:]])
                owners = _BITS[: len(seen)] @ seen
                kept = owners.nonzero()[0]
                nodes.append(np.stack([slots[tree][kept], positions[kept], owners[kept]], 1))
                for first in range(group[0], group[-1], tile):
                    end = min(first + tile, group[-1])
                    row = len(bits) + first - group[0]
                    tiles.append((row, end - first, listed, kept.searchsorted(end)))
                bits += [bit for bit, run in enumerate(pairwise(group)) for _ in range(*run)]
                listed += len(kept)
        table = np.stack([rows.tokens, rows.positions, np.concatenate(own), bits], 1)
        return cls(table, np.array(rows.wanted), np.array(tiles), np.concatenate(nodes))


_BITS = 1 << np.arange(RUNS)


@dataclass(frozen=True)
class Layout:
    """The room for each of a plan's tables in one array, which crosses to the device at once."""

    rows: int
    wanted: int
    tiles: int

    def pack(self, plan: Plan) -> np.ndarray:
        """Zeros pad it: a row that writes to `SCRATCH`, and a tile with no rows."""
        starts = self._starts
        packed = np.zeros(starts[-1] + plan.nodes.size, np.int32)
        tables = plan.rows, plan.tiles, plan.wanted, plan.nodes
        for start, table in zip(starts, tables, strict=True):
            packed[start : start + table.size] = table.ravel()
        return packed

    def unpack(self, packed: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        rows, tiles, wanted, nodes = packed.tensor_split(self._starts[1:])
        return rows.view(-1, 4), wanted[: self.wanted], tiles.view(-1, 4), nodes

    @property
    def _starts(self) -> list[int]:
        """Multiples of four, as Triton compiles again for each alignment."""
        wanted = 4 * (self.rows + self.tiles)
        return [0, 4 * self.rows, wanted, wanted + self.wanted + -self.wanted % 4]
