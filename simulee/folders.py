"""Output folders that hold resumable work: private, locked, and never someone else's."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from filelock import FileLock, Timeout

from simulee.errors import SimuleeError
from simulee.files import PARTIAL, is_uploaded, write_atomically, writing
from simulee.stores import Place, staged

_LOCK = ".simulee-lock"


class Folder:
    """Safe to kill at any moment. Its record says what it holds, and is written first."""

    RECORD: ClassVar[str]
    KIND: ClassVar[str]  # as in "a run"
    VERSION: ClassVar[int] = 1
    OPTION: ClassVar[str] = "--out"  # that names it

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = self.read_record(path) if (path / self.RECORD).exists() else {}

    @classmethod
    @contextmanager
    def open(cls, place: Place, patience: float = 0) -> Iterator[Self]:
        """Take a folder that is new, empty or one of this kind already, waiting so many seconds."""
        with staged(place, cls.RECORD, cls.OPTION) as path:
            lock = cls._claim(path, patience)
            try:
                for partial in [*path.glob(f"*{PARTIAL}"), *path.glob(f"*/*{PARTIAL}")]:
                    partial.unlink()
                yield cls(path)
            finally:
                lock.release()

    @classmethod
    def read_record(cls, path: Path) -> dict[str, Any]:
        with suppress(OSError, KeyError, TypeError, ValueError):
            record = json.loads((path / cls.RECORD).read_bytes())
            if record["format_version"] == cls.VERSION:
                return record
        raise SimuleeError(
            f"{path / cls.RECORD} is not one that this simulee wrote. Choose another {cls.OPTION}."
        )

    def update(self, **fields: object) -> None:
        self.record = {"format_version": self.VERSION, **self.record, **fields}
        write_atomically(self.path / self.RECORD, json.dumps(self.record, indent=2).encode())

    def write(self, files: dict[str, bytes]) -> dict[str, str]:
        """Returns checksums for the record's `written`. An edited file is kept beside the new."""
        written = {}
        for name, content in files.items():
            file, written[name] = self.path / name, _checksum(content)
            ours = (written[name], self.record.get("written", {}).get(name))
            with writing(file):
                if file.exists() and _checksum(edited := file.read_bytes()) not in ours:
                    names = (file.with_stem(f"{file.stem}-edited-{n}") for n in itertools.count(1))
                    write_atomically(next(other for other in names if not other.exists()), edited)
            write_atomically(file, content)
        return written

    @classmethod
    def _claim(cls, path: Path, patience: float) -> FileLock:
        if is_uploaded(path):
            raise SimuleeError(
                f"a job's own folder is deleted after it. Give {cls.OPTION} a path that lasts, "
                "such as one on a shared disk, or a URI such as s3://bucket/run."
            )
        with writing(path):
            if (path / cls.RECORD).exists():
                cls.read_record(path)
            elif path.is_file():
                raise SimuleeError(f"{path} is a file. Give {cls.OPTION} a new or empty folder.")
            elif any(
                f.name not in (_LOCK, ".DS_Store") and f.suffix != PARTIAL for f in path.glob("*")
            ):
                raise SimuleeError(
                    f"{path} holds files that are not {cls.KIND}. "
                    f"Give {cls.OPTION} a new or empty folder."
                )
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.chmod(0o700)
            lock = FileLock(path / _LOCK, mode=0o600, thread_local=False)
            try:
                lock.acquire(timeout=patience)
            except Timeout:
                raise SimuleeError(
                    f"another command is writing to {path}. "
                    f"Wait for it, or choose another {cls.OPTION}."
                ) from None
        return lock


def differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    """How stored settings differ from new ones, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from differences(old[key], new[key], key)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from differences(*pair, name)
    elif old != new:
        was, now = (len(value) if isinstance(value, list) else value for value in (old, new))
        yield f"{name} was {was}, not {now}"


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
