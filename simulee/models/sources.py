"""A model or an adapter, on the hub or in a folder. A cached one costs no network request."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, HFValidationError

from simulee.errors import SimuleeError, gist
from simulee.files import expanded
from simulee.stores import fetched, is_uri

# Stored runs and populations hold these names, so other weights must get another.
LOWER_135M = "simulee:lower-135m"
_BUILT_IN = {LOWER_135M: Path(__file__).with_name("built_in") / "lower-135m"}
_SMALL_FILES = ["*.json", "*.jinja", "*.txt", "*.model"]
_WEIGHTS = [  # in order of preference
    "adapter_model.safetensors",
    "model*.safetensors",
    "adapter_model.bin",
    "pytorch_model*.bin",
]


@dataclass(frozen=True)
class Source:
    name: str
    revision: str  # a commit on the hub, or a folder's fingerprint
    parameters: int
    stored_bytes: int  # for each parameter
    base: str | None  # set if this is an adapter
    folder: Path | None = None  # set if it is a user's folder
    weights: str = ""  # the pattern of its weight files on the hub

    def fetch(self, weights: bool = True) -> Path:
        """Its folder on this machine, downloaded if need be."""
        if self.folder:
            if not self.folder.is_dir():
                raise SimuleeError(
                    f"a worker cannot see the folder {self.folder}. Put the model on a path that "
                    "every node shares, or on the hub."
                )
            return self.folder
        if cached := _cached(self.name, self.revision):
            return cached
        with _asking_hub(self.name):
            # Only a download by branch lets the cache answer for the bare name next time.
            revision = None if hub.model_info(self.name).sha == self.revision else self.revision
            # Weights last, so that a snapshot with its weights is whole.
            for patterns in (_SMALL_FILES, [self.weights])[: 1 + weights]:
                folder = hub.snapshot_download(
                    self.name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
                )
        return Path(str(folder))


def is_own(name: str) -> bool:
    """Whether it is a folder, here or in an object store, and not a name on the hub."""
    return name in _BUILT_IN or is_uri(name) or os.path.isdir(expanded(name))  # noqa: PTH112


def find(name: str, revision: str | None = None) -> Source:
    """Learn what a name stands for, and how large it is, without downloading its weights."""
    if is_own(name):
        if lack := _lack(folder := fetched(_BUILT_IN.get(name, name))):
            raise SimuleeError(f"{name} is not a model or adapter folder: it has no {lack}.")
        return _describe(name, _fingerprint(folder), folder, own=True)
    with _asking_hub(name):
        if cached := _cached(name, revision):
            return _describe(name, cached.name, cached, own=False)
        info = hub.model_info(name, revision=revision, files_metadata=True)
        sizes = {Path(f.rfilename): f.size or 0 for f in info.siblings or ()}
        sizes = {file: size for file, size in sizes.items() if len(file.parts) == 1}
        pattern = next((p for p in _WEIGHTS if any(file.match(p) for file in sizes)), None)
        if pattern is None:
            raise SimuleeError(f"{name} has no weights that transformers reads. Name another.")
        file = "adapter_config.json" if pattern.startswith("adapter") else "config.json"
        config = _read_json(Path(hub.hf_hub_download(name, file, revision=info.sha)))
    stored = _stored_bytes(config)
    listed = sum(size for file, size in sizes.items() if file.match(pattern)) // stored
    parameters = info.safetensors.total if info.safetensors else listed
    base = config.get("base_model_name_or_path")
    return Source(name, str(info.sha), parameters, stored, base, weights=pattern)


@contextmanager
def _asking_hub(name: str) -> Iterator[None]:
    try:
        yield
    except SimuleeError:
        raise
    except GatedRepoError:
        raise SimuleeError(
            f"{name} is gated. Accept its terms on the hub, then run `hf auth login`."
        ) from None
    except Exception as error:  # the HTTP client's errors share no public base with the hub's
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (
            401,
            403,
            404,
        )
        if refused or isinstance(error, HFValidationError):
            raise SimuleeError(
                f"no such model: {name} is neither a folder nor a model that you can read on the "
                "hub. Check the spelling, or run `hf auth login` if it is private."
            ) from None
        raise SimuleeError(
            f"{name} is not a folder, is not in the cache, and could not be downloaded: "
            f"{gist(error)}"
        ) from None


def _cached(name: str, revision: str | None) -> Path | None:
    for file in ("adapter_config.json", "config.json"):
        path = hub.try_to_load_from_cache(name, file, revision=revision)
        if isinstance(path, str) and not _lack(Path(path).parent):
            return Path(path).parent
    return None


def _lack(folder: Path) -> str | None:
    """What the folder still needs in order to load."""
    adapter = (folder / "adapter_config.json").exists()
    needed = [] if adapter else ["config.json", "tokenizer_config.json"]
    if not (weights := _weight_files(folder)):
        return next((file for file in needed if not (folder / file).exists()), "weights")
    for index in folder.glob(f"*{weights[0].suffix}.index.json"):
        needed += _read_json(index).get("weight_map", {}).values()
    return next((file for file in needed if not (folder / file).exists()), None)


def _weight_files(folder: Path) -> list[Path]:
    return next((files for pattern in _WEIGHTS if (files := sorted(folder.glob(pattern)))), [])


def _describe(name: str, revision: str, folder: Path, own: bool) -> Source:
    files = _weight_files(folder)
    adapter = files[0].name.startswith("adapter")
    config = _read_json(folder / ("adapter_config.json" if adapter else "config.json"))
    stored = _stored_bytes(config)
    return Source(
        name=name,
        revision=revision,
        parameters=sum(file.stat().st_size for file in files) // stored,
        stored_bytes=stored,
        base=(config.get("base_model_name_or_path") or "") if adapter else None,
        folder=folder.resolve() if own else None,
        weights=next(pattern for pattern in _WEIGHTS if files[0].match(pattern)),
    )


def _stored_bytes(config: dict[str, Any]) -> int:
    return 2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise SimuleeError(f"cannot read {file}: {error}") from None


def _fingerprint(folder: Path) -> str:
    """Changes when the model does. Large files are sampled, as hashing them whole takes minutes."""
    digest = hashlib.blake2b(digest_size=20)
    settings = sorted(
        file
        for pattern in ("*config.json", "*token*.json", "*.jinja")
        for file in folder.glob(pattern)
    )
    for file in settings + _weight_files(folder):
        size = file.stat().st_size
        with file.open("rb") as stream:
            for offset in range(0, size, max(2**14, size // 2048)):
                stream.seek(offset)
                digest.update(stream.read(2**14))
    return digest.hexdigest()
