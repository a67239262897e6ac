"""Logits from one process's device straight to another's, on one machine."""

import os
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor

RECEIVER, SENDER = range(2)


class Link:
    """NCCL between two GPUs, or Gloo between CPUs. No wait outlasts `seconds`."""

    def __init__(self, meeting: str, rank: int, device: str, seconds: float) -> None:
        """Both ends name one new file. Unlike torch's usual meeting place, it opens no port."""
        os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
        self._patience = timedelta(seconds=seconds)
        self._sending: dist.Work | None = None
        backend, store = "nccl" if device == "cuda" else "gloo", dist.FileStore(meeting, 2)
        store.set_timeout(self._patience)
        dist.init_process_group(
            backend, store=store, rank=rank, world_size=2, timeout=self._patience
        )
        # NCCL connects on first use, and would wait for ever for an end that never comes.
        store.set(f"here {rank}", "")
        store.wait([f"here {end}" for end in (RECEIVER, SENDER)], self._patience)
        (self.send if rank == SENDER else self.receive)(torch.zeros(1, device=device))
        self.settle()

    def send(self, logits: Tensor) -> None:
        """Returns at once. `settle` before the tensor's memory is used again."""
        self._sending = dist.isend(logits.contiguous(), RECEIVER)

    def settle(self) -> None:
        sending, self._sending = self._sending, None
        if sending:
            sending.wait(self._patience)

    def receive(self, into: Tensor) -> Tensor:
        if receiving := dist.irecv(into, SENDER):
            receiving.wait(self._patience)
        return into
