"""Which of a tree's nodes descend from which. It holds no tensors."""

from collections.abc import Sequence

import numpy as np


class Lineage:
    def __init__(self, student_mode: list[bool]) -> None:
        """Start as a single path, given whether each node is [hal] or follows it."""
        self.student_mode = student_mode
        self.positions = list(range(len(student_mode)))
        # Bit j of a node's ancestry is set if node j is the node itself or an ancestor.
        self._ancestries = [(2 << position) - 1 for position in self.positions]

    def __len__(self) -> int:
        return len(self.positions)

    def path(self, nodes: list[int]) -> "Lineage":
        return Lineage([self.student_mode[node] for node in nodes])

    def grow(self, parents: list[int], are_hal: list[bool]) -> None:
        for parent, is_hal in zip(parents, are_hal, strict=True):
            self.student_mode.append(is_hal or (parent >= 0 and self.student_mode[parent]))
            ancestors = self._ancestries[parent] if parent >= 0 else 0
            self._ancestries.append(ancestors | 1 << len(self._ancestries))
            self.positions.append(ancestors.bit_count())

    def seen_by(self, nodes: Sequence[int]) -> np.ndarray:
        """[these nodes, all nodes]: whether the second is the first or an ancestor of it."""
        size = len(self)
        packed = b"".join(self._ancestries[n].to_bytes(-(-size // 8), "little") for n in nodes)
        octets = np.frombuffer(packed, np.uint8).reshape(len(nodes), -1)
        return np.unpackbits(octets, axis=1, count=size, bitorder="little").view(bool)
