"""The files of a package, zipped or in a folder, within the limits on their number and size."""

import io
import os
import posixpath
import re
import zipfile
import zlib
from itertools import islice
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from simulee.errors import SimuleeError
from simulee.items.xml.safe_xml import check_tags
from simulee.tables.source import MAX_BYTES, read_bytes, unreadable

MAX_FILES = 50_000

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)
_ZIP_ENTRY = b"PK\x01\x02"
# Python unpacks other methods all at once, however little is asked for.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_LITTER = re.compile(r"(^|/)(__MACOSX/|\._)")


class Archive:
    """Only files that were listed can be read, so no address leads out of the package."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bytes = self._tags = 0
        self._files: dict[str, Path | zipfile.ZipInfo] = {}
        if path.is_dir():
            self._list_folder()
        else:
            self._list_zip()
        self.names = sorted((name for name in self._files if not _LITTER.search(name)), key=_order)
        self._by_lower_case = {name.lower(): name for name in self.names}

    def find(self, address: str, beside: str) -> str | None:
        """The file at an address that is written in the file `beside`."""
        for written in (unquote(address), address):
            name = _normal(posixpath.join(posixpath.dirname(beside), written))
            if name in self._files:
                return name
            if name.lower() in self._by_lower_case:  # packages made on Windows
                return self._by_lower_case[name.lower()]
        return None

    def read(self, name: str) -> bytes:
        try:
            with self._open(self._files[name]) as file:
                data = b"".join(iter(lambda: self._counted(file.read(2**20)), b""))
        except OSError as error:
            raise unreadable(self.path / name, error) from None
        except _ZIP_FAULTS:
            raise self._damaged() from None
        self._tags += data.count(b"<")
        check_tags(self._tags, str(self.path))
        return data

    def _counted(self, chunk: bytes) -> bytes:
        """Count what really comes out, since a zip can declare any size."""
        self._bytes += len(chunk)
        if self._bytes > MAX_BYTES:
            raise SimuleeError(
                f"{self.path} holds more than {MAX_BYTES // 2**20} MiB once unzipped. Split it up."
            )
        return chunk

    def _open(self, file: Path | zipfile.ZipInfo) -> IO[bytes]:
        if isinstance(file, Path):
            return file.open("rb")
        if file.flag_bits & 1 or file.compress_type not in _METHODS:
            raise SimuleeError(
                f"{self.path} has a password or an unusual compression. "
                "Unzip it, and name the folder or the file within."
            )
        return self._zip.open(file)

    def _list_zip(self) -> None:
        data = read_bytes(self.path)
        self._check_count(data.count(_ZIP_ENTRY))  # before millions of entries are listed
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_FAULTS:
            raise self._damaged() from None
        for file in self._zip.infolist():
            if not file.filename.endswith("/"):
                self._files[_normal(file.filename)] = file

    def _list_folder(self) -> None:
        walk = (Path(folder, name) for folder, _, names in os.walk(self.path) for name in names)
        files = list(islice(walk, MAX_FILES + 1))
        self._check_count(len(files))
        for file in files:
            if file.is_file() and not file.is_symlink():
                self._files[file.relative_to(self.path).as_posix()] = file

    def _check_count(self, count: int) -> None:
        if count > MAX_FILES:
            raise SimuleeError(f"{self.path} holds more than {MAX_FILES:,} files. Split it up.")

    def _damaged(self) -> SimuleeError:
        return SimuleeError(f"{self.path} is not a zip file, or is damaged. Export it again.")


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _order(name: str) -> str:
    """item2.xml comes before item10.xml."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name)
