"""A run folder while it is being written."""

import json
from pathlib import Path
from typing import Any

from simulee.errors import SimuleeError
from simulee.folders import Folder, differences
from simulee.runs import outputs
from simulee.runs.shelf import Shelf


class RunFolder(Folder):
    RECORD, KIND, VERSION = outputs.RECORD, "a run", outputs.FORMAT_VERSION

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.replies = Shelf(path / "replies")
        self.marks = Shelf(path / "marks")
        self.looks = Shelf(path / "looks")

    @classmethod
    def read_record(cls, path: Path) -> dict[str, Any]:
        return outputs.read_record(path)

    @classmethod
    def revisions(cls, path: Path) -> dict[str, str]:
        """The model revisions that a run there began with, if there is one."""
        return cls(path).record.get("revisions", {})

    def check_same_run(self, settings: dict[str, Any], bank: str | None, keys: set[str]) -> None:
        """Refuse to mix in other settings, or to replace another bank's results."""
        if "responses" in self.record:
            raise SimuleeError(f"{self.path} holds real students' results. Choose another --out.")
        stored = self.replies.keys()
        if self.record.get("counts", {}).get("ok") and not stored:
            raise SimuleeError(
                f"{self.path} holds a run without its replies, which cannot be resumed. "
                "Choose another --out."
            )
        if not stored:
            self.record = {"written": self.record.get("written", {})}
            return
        old = _followed({name: self.record[name] for name in settings}, settings["revisions"])
        for role in "upper", "lower":  # `revisions` has what was run, whether or not it was pinned
            for pin in "revision", "adapter_revision":
                old["population"][role].pop(pin, None)
        if changed := list(differences(old, settings)):
            raise SimuleeError(
                f"{self.path} holds a run with other settings ({'; '.join(changed[:3])}). "
                "Repeat those settings to resume it, or choose another --out."
            )
        shared, same_file = len(stored & keys), bank is not None and bank == self.record["bank"]
        if (shared == 0 and len(stored) > 2) if same_file else 2 * shared < len(stored):
            raise SimuleeError(
                f"{self.path} holds a run of another bank: this one has {shared:,} of its "
                f"{len(stored):,} items. Choose another --out."
            )

    def check_same_responses(self, source: str) -> None:
        """Refuse to replace a simulation, or the analysis of another file."""
        if self.record and (held := self.record.get("responses")) != source:
            what = f"the analysis of {held}" if held else "a simulation"
            raise SimuleeError(f"{self.path} holds {what}. Choose another --out.")


def _followed(old: dict[str, Any], revisions: dict[str, str]) -> dict[str, Any]:
    """Old settings, with the new name of any model that has only moved, as a job's files do."""
    text, names = json.dumps(old), {revision: name for name, revision in revisions.items()}
    for name, revision in old["revisions"].items():
        if name not in revisions and revision in names:
            text = text.replace(json.dumps(name), json.dumps(names[revision]))
    return json.loads(text)
