"""Writing a file whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from simulee.errors import SimuleeError

if TYPE_CHECKING:
    from simulee.stores import Stored

PARTIAL = ".simulee-partial"  # the ending of a file that is still being written
MIRRORS: dict[Path, "Stored"] = {}  # local folders that stand for ones in an object store


def write_atomically(path: Path, content: bytes) -> None:
    """The file appears once it is safely on disk, readable by its owner alone."""
    with writing(path):
        descriptor, partial = tempfile.mkstemp(PARTIAL, dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(descriptor)
            Path(partial).replace(path)
        finally:
            Path(partial).unlink(missing_ok=True)
    for root, mirror in MIRRORS.items():
        if path.is_relative_to(root):
            (mirror / path.relative_to(root).as_posix()).put(content)


def expanded(path: str | PathLike[str]) -> Path:
    """With the home folder for a leading ~. Pathlib's way raises on an unknown ~name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def is_uploaded(path: Path) -> bool:
    """Whether it is in the copy of a working folder that a cluster's job runs in."""
    return "runtime_resources/working_dir_files/" in path.as_posix()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SimuleeError(
                f"the disk is full, so {path} could not be written. Free some space and run the "
                "same command again: what was saved is kept."
            ) from None
        raise SimuleeError(
            f"cannot write {path}: {error.strerror or error}. Close any program that has it open, "
            "or choose another place."
        ) from None
