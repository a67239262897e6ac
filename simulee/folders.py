"""Output folders that hold resumable work: private, locked, and never someone else's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simulee.errors import SimuleeError
from simulee.files import PARTIAL, writing

_LOCK = ".simulee-lock"


@contextmanager
def claim(path: Path, record: str, kind: str, check: Callable[[Path], object]) -> Iterator[None]:
    """Take a folder that is new, empty, or has this record, which `check` must then accept."""
    with writing(path):
        if (path / record).exists():
            check(path)
        elif path.is_file():
            raise SimuleeError(f"{path} is a file. Give --out a new or empty folder.")
        elif any(
            f.name not in (_LOCK, ".DS_Store") and f.suffix != PARTIAL for f in path.glob("*")
        ):
            raise SimuleeError(
                f"{path} holds files that are not {kind}. Give --out a new or empty folder."
            )
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.chmod(0o700)
        lock = FileLock(path / _LOCK, mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise SimuleeError(
                f"another run is writing to {path}. Wait for it, or choose another --out."
            ) from None
    try:
        for partial in [*path.glob(f"*{PARTIAL}"), *path.glob(f"*/*{PARTIAL}")]:
            partial.unlink()
        yield
    finally:
        lock.release()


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
