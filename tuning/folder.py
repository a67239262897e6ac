"""An adapter's folder: locked while it is trained, and an ordinary PEFT folder afterwards."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from simulee.errors import SimuleeError
from simulee.files import write_atomically
from simulee.folders import claim, differences

FORMAT_VERSION = 1
RECORD = "training.json"
_LAST = "adapter_config.json"  # without it no program takes the folder for an adapter


class AdapterFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoints = path, path / "checkpoints"
        self.record = _read_record(path) if (path / RECORD).exists() else {}

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["AdapterFolder"]:
        path = path.expanduser().absolute()
        with claim(path, RECORD, "a training run", check=_read_record):
            yield cls(path)

    def settle(self, name: str, settings: dict[str, Any], begun: bool) -> None:
        """Record a stage's settings. Once it has `begun` to store work, others are refused."""
        settings = json.loads(json.dumps(settings))
        if begun and (changed := list(differences(self.record.get(name, {}), settings))):
            raise SimuleeError(
                f"{self.path} was begun with other settings ({'; '.join(changed[:3])}). "
                "Repeat those to resume it, or choose another --out."
            )
        self.update(**{name: settings})

    def update(self, **fields: object) -> None:
        self.record = {"format_version": FORMAT_VERSION, **self.record, **fields}
        write_atomically(self.path / RECORD, json.dumps(self.record, indent=2).encode())

    def finish(self, adapter: Path, result: dict[str, Any]) -> None:
        for file in sorted(adapter.iterdir(), key=lambda file: file.name == _LAST):
            write_atomically(self.path / file.name, file.read_bytes())
        write_atomically(self.path / "README.md", _card(self.record["training"], result).encode())
        self.update(result=result)
        shutil.rmtree(self.checkpoints)


def _read_record(path: Path) -> dict[str, Any]:
    with suppress(OSError, KeyError, TypeError, ValueError):
        if (record := json.loads((path / RECORD).read_bytes()))["format_version"] == FORMAT_VERSION:
            return record
    raise SimuleeError(f"{path / RECORD} is not one that this simulee wrote. Choose another --out.")


def _card(training: dict[str, Any], result: dict[str, Any]) -> str:
    facts = {name: value for name, value in training.items() if name != "settings"}
    rows = (facts | training["settings"] | result).items()
    table = "".join(f"| {name.replace('_', ' ')} | `{json.dumps(v)}` |\n" for name, v in rows)
    return (
        f"---\nbase_model: {json.dumps(training['base'])}\nlibrary_name: peft\n---\n\n"
        f"# A {training['purpose']} for simulee\n\n"
        "A LoRA adapter. Load it with PEFT's `AutoPeftModelForCausalLM`, or give this folder to "
        "simulee as a model. It may repeat its training data: share it only as you would that.\n\n"
        f"| | |\n|---|---|\n{table}"
    )
