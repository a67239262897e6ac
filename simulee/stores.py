"""Object stores. Work is done in a local copy, and each file is sent as it is written."""

import atexit
import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

from simulee.errors import SimuleeError, gist
from simulee.files import MIRRORS, expanded, write_atomically
from simulee.janitor import watched_folder

Place = str | PathLike[str]  # a path, or a URI such as s3://bucket/run


@dataclass(frozen=True)
class Stored:
    """A file or folder on one of PyArrow's filesystems, which Ray takes too."""

    filesystem: Any
    path: str

    @classmethod
    def at(cls, place: Place) -> "Stored":
        from pyarrow import fs

        if not is_uri(place):
            local = expanded(place).absolute()
            for root, mirror in MIRRORS.items():
                if local.is_relative_to(root):
                    return mirror / local.relative_to(root).as_posix()
            return cls(fs.LocalFileSystem(), local.as_posix())
        if re.search(r"://[^/:]*:.*@", str(place)):  # it would be printed and recorded
            raise SimuleeError("a URI must not hold a key. Put that in the environment.")
        with _reaching(place):
            filesystem, path = fs.FileSystem.from_uri(str(place))
        return cls(filesystem, path.rstrip("/"))

    def __truediv__(self, name: str) -> "Stored":
        return Stored(self.filesystem, str(PurePosixPath(self.path, name)))

    def entries(self) -> list[tuple[str, int, int]]:
        """Its files at any depth, each with its size and time. A file's own name is empty."""
        from pyarrow import fs

        with _reaching(self.path):
            itself = self.filesystem.get_file_info(self.path)
            everything = fs.FileSelector(self.path, allow_not_found=True, recursive=True)
            found = [itself] if itself.is_file else self.filesystem.get_file_info(everything)
        return [(f.path[len(self.path) + 1 :], f.size, f.mtime_ns) for f in found if f.is_file]

    def files(self) -> list[str]:
        return [name for name, *_ in self.entries()]

    def put(self, content: bytes) -> None:
        with _reaching(self.path):
            if self.filesystem.type_name == "local":
                Path(self.path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(Path(self.path), content)
                return
            with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                stream.write(content)

    def copy_to(self, local: Path) -> None:
        from pyarrow import fs

        names = self.files()
        with _reaching(self.path):
            for name in names:
                if ".." in PurePosixPath(name).parts or name.startswith("/"):
                    raise SimuleeError(f"{self.path} holds a file that points outside it.")
                (local / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if names:
                fs.copy_files(self.path, str(local), source_filesystem=self.filesystem)

    def remove(self) -> None:
        if self.files():
            with _reaching(self.path):
                self.filesystem.delete_dir(self.path)


def is_uri(place: Place) -> bool:
    return "://" in str(place)


def absolute(place: Place) -> str:
    return str(place if is_uri(place) else expanded(place).absolute())


@contextmanager
def staged(place: Place, record: str, option: str = "--out") -> Iterator[Path]:
    """A local folder for `place`. A store's must be empty, or hold a file named `record`."""
    if not is_uri(place):
        yield expanded(place).absolute()
        return
    stored = Stored.at(place)
    if not (stored / record).files() and stored.files():
        raise SimuleeError(f"{place} holds other files. Give {option} a new or empty place.")
    with watched_folder() as folder:
        (local := folder / "copy").mkdir(mode=0o700)
        stored.copy_to(local)
        MIRRORS[local] = stored
        try:
            yield local
        except SimuleeError as error:
            raise SimuleeError(str(error).replace(str(local), str(place))) from None
        finally:
            del MIRRORS[local]


def fetched(place: Place) -> Path:
    """A file or folder to read. It does not exist if the store has no such thing."""
    if not is_uri(place):
        return expanded(place)
    stored = Stored.at(place)
    state = hashlib.sha256(repr((place, stored.entries())).encode()).hexdigest()
    name, whole = PurePosixPath(stored.path).name, _downloads() / state
    if not whole.exists():  # it gets its name last, so that a broken download is never reused
        partial = Path(tempfile.mkdtemp(dir=_downloads()))
        stored.copy_to(partial / name)
        partial.rename(whole)
    return whole / name


@cache
def _downloads() -> Path:
    atexit.register((stack := ExitStack()).close)
    return stack.enter_context(watched_folder())


def remove_folder(folder: Path) -> None:
    """With its twin in the store, if it has one."""
    Stored.at(folder).remove()
    shutil.rmtree(folder, ignore_errors=True)


def send_folder(folder: Path) -> None:
    """For files that another library wrote: make them private, and send them to any store."""
    for file in filter(Path.is_file, list(folder.rglob("*"))):
        write_atomically(file, file.read_bytes())


@contextmanager
def _reaching(place: Place) -> Iterator[None]:
    try:
        yield
    except SimuleeError:
        raise
    except (OSError, NotImplementedError, ValueError) as error:
        raise SimuleeError(
            f"cannot use {place}: {gist(error)}. Check the address and your credentials, and that "
            "the bucket exists."
        ) from None
