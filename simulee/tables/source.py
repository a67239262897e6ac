"""A user's file, within the limits on its size."""

from collections.abc import Collection
from pathlib import Path

from simulee.errors import SimuleeError

MAX_BYTES = 256 * 2**20  # for a workbook, once unpacked
MAX_CELLS = 50_000_000  # in a table, counting the empty ones


def check_file(path: Path, suffixes: Collection[str]) -> None:
    """Refuse a path that is not a file of one of these kinds, within the size limit."""
    try:
        if path.is_dir():
            raise SimuleeError(f"{path} is a folder. Name a file in it.")
        size = path.stat().st_size
    except FileNotFoundError:
        raise SimuleeError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise unreadable(path, error) from None
    if path.suffix.lower() not in suffixes:
        raise SimuleeError(
            f"{path} is not a kind of file that simulee reads. Save it as one of: "
            f"{', '.join(suffixes)}."
        )
    check_size(path, size)


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise unreadable(path, error) from None
    if text is None or "\0" in text:
        raise SimuleeError(
            f'{path} is not UTF-8 text. Save it again as UTF-8 (in Excel, choose "CSV UTF-8").'
        )
    return text


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> SimuleeError:
    return SimuleeError(f"{path} cannot be read: {error.strerror}. Check the path and its access.")


def too_many_cells(path: Path) -> SimuleeError:
    return SimuleeError(
        f"{path} spans more than {MAX_CELLS:,} cells. Delete any stray ones, or split it up."
    )


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise SimuleeError(f"{path} holds more than {MAX_BYTES // 2**20} MiB. Split it up.")
