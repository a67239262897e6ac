"""Writing a file whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from simulee.errors import SimuleeError

PARTIAL = ".simulee-partial"  # the ending of a file that is still being written


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """A stream that becomes `path`, readable by its owner alone, once it is safely on disk."""
    with writing(path):
        descriptor, partial = tempfile.mkstemp(PARTIAL, dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                yield stream
                stream.flush()
                os.fsync(descriptor)
            Path(partial).replace(path)
        finally:
            Path(partial).unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with atomically(path) as stream:
        stream.write(content)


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
