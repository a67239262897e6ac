"""A run folder while it is being written: locked, private, and safe to kill at any moment."""

import base64
import hashlib
import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simulee.engine.requests import Glimpse, Reply, Result
from simulee.errors import SimuleeError
from simulee.files import write_atomically, writing
from simulee.folders import claim, differences
from simulee.runs.outputs import FORMAT_VERSION, RECORD, read_record


class Shelf:
    """Results by key, a file each. A failed one is kept only in memory, so a rerun tries again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._failed: dict[str, Result] = {}

    def keys(self) -> set[str]:
        return {file.stem for file in self._folder.glob("*.json")}

    def get(self, key: str) -> Result | None:
        try:
            stored = json.loads((self._folder / f"{key}.json").read_bytes())
            replies = [Reply(**reply) for reply in stored["replies"]]
            glimpses = {
                name: Glimpse(seen["probabilities"], base64.b64decode(seen["state"]))
                for name, seen in stored.get("glimpses", {}).items()
            }
            return Result(key, stored["prompts"], replies, glimpses=glimpses)
        except (FileNotFoundError, KeyError, TypeError, ValueError):  # damaged is as good as absent
            return self._failed.get(key)

    def put(self, result: Result) -> None:
        if result.error:
            self._failed[result.key] = result
            return
        stored = {
            "format_version": FORMAT_VERSION,
            "prompts": result.prompts,
            "replies": [vars(reply) for reply in result.replies],
            "glimpses": {
                name: vars(seen) | {"state": base64.b64encode(seen.state).decode()}
                for name, seen in result.glimpses.items()
            },
        }
        with writing(self._folder):
            self._folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(self._folder / f"{result.key}.json", json.dumps(stored).encode())


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = read_record(path) if (path / RECORD).exists() else {}
        self.replies = Shelf(path / "replies")
        self.marks = Shelf(path / "marks")
        self.looks = Shelf(path / "looks")

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["RunFolder"]:
        """Take a folder that is new, empty or a run already."""
        with claim(path, RECORD, "a run", check=read_record):
            yield cls(path)

    @staticmethod
    def revisions(path: Path) -> dict[str, str]:
        """The model revisions that a run there began with, if there is one."""
        return read_record(path).get("revisions", {}) if (path / RECORD).is_file() else {}

    def check_same_run(self, settings: dict[str, Any], bank: str | None, keys: set[str]) -> None:
        """Refuse to mix in other settings, or to replace another bank's results."""
        if "responses" in self.record:
            raise SimuleeError(f"{self.path} holds real students' results. Choose another --out.")
        stored = self.replies.keys()
        if not stored and self.record.get("counts", {}).get("ok"):
            raise SimuleeError(
                f"{self.path} holds a run without its replies, which cannot be resumed. "
                "Choose another --out."
            )
        if not stored:
            self.record = {"written": self.record.get("written", {})}
            return
        if changed := list(differences({name: self.record[name] for name in settings}, settings)):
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

    def update(self, **fields: object) -> None:
        self.record = {"format_version": FORMAT_VERSION, **self.record, **fields}
        write_atomically(self.path / RECORD, json.dumps(self.record, indent=2).encode())

    def write(self, files: dict[str, bytes]) -> dict[str, str]:
        """Returns their checksums. A file that someone has edited is moved aside, not lost."""
        written = {}
        for name, content in files.items():
            file, written[name] = self.path / name, _checksum(content)
            ours = (written[name], self.record.get("written", {}).get(name))
            with writing(file):
                if file.exists() and _checksum(file.read_bytes()) not in ours:
                    names = (file.with_stem(f"{file.stem}-edited-{n}") for n in itertools.count(1))
                    file.rename(next(other for other in names if not other.exists()))
            write_atomically(file, content)
        return written


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
