"""A bound as users name it, and as it is once found."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from simulee.engine.backend import Backend
from simulee.engine.requests import Checkpoint
from simulee.errors import SimuleeError
from simulee.files import expanded
from simulee.models.sources import Source, find


@dataclass(frozen=True)
class Bound:
    """`model` is a hub name, a model folder or an adapter, which names its own base."""

    model: str
    adapter: str | None = None
    prefix: str = ""  # what this bound alone reads at the start of every reply
    revision: str | None = None  # of `model`, on the hub
    adapter_revision: str | None = None

    def resolved(self, folder: Path = Path()) -> "Bound":
        """With folders made absolute, so that workers and later runs find the same ones."""

        def resolve(name: str) -> str:
            path = folder / expanded(name)
            return str(path.resolve()) if name and os.path.isdir(path) else name  # noqa: PTH112

        return replace(
            self, model=resolve(self.model), adapter=self.adapter and resolve(self.adapter)
        )

    def locate(self, pinned: Mapping[str, str] | None = None) -> "Located":
        """`pinned` has revisions by hub name, so that a run resumes after a model is updated."""
        pinned = pinned or {}
        source = find(self.model, self.revision or pinned.get(self.model))
        if source.base is None:
            revision = self.adapter_revision or pinned.get(self.adapter or "")
            adapter = find(self.adapter, revision) if self.adapter else None
            if adapter and adapter.base is None:
                raise SimuleeError(f"{self.adapter} is a whole model, not an adapter.")
            return Located(self, source, adapter)
        if self.adapter or not source.base:
            raise SimuleeError(
                f"{self.model} is an adapter. Give its base as the bound's `model`, and the "
                "adapter as its `adapter`."
            )
        try:
            return Located(self, find(source.base, pinned.get(source.base)), source)
        except SimuleeError as error:
            raise SimuleeError(f"the adapter {self.model} needs its base model: {error}") from None


@dataclass(frozen=True)
class Located:
    bound: Bound
    model: Source
    adapter: Source | None

    @property
    def revisions(self) -> dict[str, str]:
        return {source.name: source.revision for source in (self.model, self.adapter) if source}

    @property
    def identity(self) -> tuple[str, ...]:
        """Equal for bounds that one loaded model can serve."""
        return *self.revisions.values(), self.bound.prefix

    def fetch(self, weights: bool = True) -> Checkpoint:
        adapter = self.adapter.fetch(weights) if self.adapter else None
        return Checkpoint(self.bound.model, self.model.fetch(weights), adapter, self.bound.prefix)


def check_runnable(upper: Located, lower: Located, backend: Backend) -> None:
    """Refuse a pair that the engine cannot run, before any weights are downloaded."""
    if backend.is_vllm:
        from simulee.engine.vllm.checks import readers_of

        readers_of(upper.fetch(weights=False), lower.fetch(weights=False), backend.tensor_parallel)
