"""An engine's results on disk. A file for each would cost more than a GPU takes to make it."""

import hashlib
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from simulee.engine.requests import Glimpse, Reply, Result
from simulee.files import write_atomically, writing
from simulee.runs.outputs import FORMAT_VERSION

PACK_SECONDS = 1.0  # the most finished work that a kill can lose


class _Line(msgspec.Struct, gc=False):
    format_version: int
    prompts: list[str]
    replies: list[Reply]
    glimpses: dict[str, Glimpse]
    key: str


_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(_Line).decode


class Shelf:
    """Results by key, in packs of JSON Lines. A failure is not stored, so a rerun retries it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._saved = folder, 0.0
        self._failed: dict[str, Result] = {}
        self._unsaved: dict[str, bytes] = {}

    def keys(self) -> set[str]:
        return {*self._places, *self._unsaved}

    def __contains__(self, key: str) -> bool:
        return key in self._places or key in self._unsaved or key in self._failed

    def get(self, key: str) -> Result | None:
        try:
            line = _decode(self._unsaved.get(key) or self._read(*self._places[key]))
        except (KeyError, OSError, msgspec.DecodeError):
            return self._failed.get(key)
        return Result(key, line.prompts, line.replies, glimpses=line.glimpses)

    def put(self, result: Result) -> None:
        """It is on disk after the next `save`."""
        if result.error:
            self._failed[result.key] = result
        else:
            line = _Line(
                FORMAT_VERSION, result.prompts, result.replies, result.glimpses, result.key
            )
            self._unsaved[result.key] = _encode(line) + b"\n"

    def save(self, *, if_due: bool = False) -> None:
        if not self._unsaved or (if_due and time.monotonic() - self._saved < PACK_SECONDS):
            return
        name = hashlib.blake2b("".join(self._unsaved).encode(), digest_size=16).hexdigest()
        with writing(self._folder):
            self._folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(pack := self._folder / f"{name}.jsonl", b"".join(self._unsaved.values()))
        start = 0
        for key, line in self._unsaved.items():
            self._places[key], start = (pack, start, len(line)), start + len(line)
        self._unsaved, self._saved = {}, time.monotonic()

    @cached_property
    def _places(self) -> dict[str, tuple[Path, int, int]]:
        """Each result's pack, start and length. A damaged one is as good as absent."""
        places = {}
        for pack in sorted(self._folder.glob("*.jsonl")):
            start = 0
            for line in pack.read_bytes().splitlines(keepends=True):
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    places[_decode(line).key] = pack, start, len(line)
                start += len(line)
        return places

    @staticmethod
    def _read(pack: Path, start: int, length: int) -> bytes:
        with pack.open("rb") as stream:
            stream.seek(start)
            return stream.read(length)
