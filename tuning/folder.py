"""An adapter's folder: locked while it is trained, and an ordinary PEFT folder afterwards."""

import json
from pathlib import Path
from typing import Any

from simulee.errors import SimuleeError
from simulee.files import write_atomically
from simulee.folders import Folder, differences
from simulee.stores import remove_folder

_LAST = "adapter_config.json"  # without it no program takes the folder for an adapter


class AdapterFolder(Folder):
    RECORD, KIND = "training.json", "a training run"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def is_training(self) -> bool:
        """Whether any of it is stored, finished or not."""
        return "result" in self.record or any(self.checkpoints.glob("*/latest"))

    def settle(self, name: str, settings: dict[str, Any], begun: bool) -> None:
        """Record a stage's settings. Once it has `begun` to store work, others are refused."""
        settings = json.loads(json.dumps(settings))
        old = self.record.get(name)
        if begun and (changed := list(differences(old, settings)) if old else ["other data"]):
            raise SimuleeError(
                f"{self.path} was begun with other settings ({'; '.join(changed[:3])}). "
                "Repeat those to resume it, or choose another --out."
            )
        self.update(**{name: settings})

    def finish(self, adapter: dict[str, bytes], result: dict[str, Any]) -> None:
        for name in sorted(adapter, key=lambda name: name == _LAST):
            write_atomically(self.path / name, adapter[name])
        write_atomically(self.path / "README.md", _card(self.record["training"], result).encode())
        self.update(result=result)
        remove_folder(self.checkpoints)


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
