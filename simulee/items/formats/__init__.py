"""Each module here is a bank format, under the name that `--format` takes.

It has `SUFFIXES` and `read(path)`. Where formats share a suffix, `likeness(text)` counts the signs
of each. All are imported to read any bank, so slow imports go inside `read`.
"""

import pkgutil
from importlib import import_module
from pathlib import Path
from types import ModuleType

from simulee import tables
from simulee.errors import SimuleeError
from simulee.tables.source import read_text

TABLE = "table"
MANIFEST = "imsmanifest.xml"  # of a package
_SAMPLE = 200_000  # the characters by which a format is recognised


def format_names() -> list[str]:
    """Tables come first, and so win a tie."""
    return sorted((found.name for found in pkgutil.iter_modules(__path__)), key=TABLE.__ne__)


def reader(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def format_of(path: Path, has_columns: bool) -> str:
    """Go by the extension. Among formats that share it, go by the content."""
    suffix, known = path.suffix.lower(), {name: reader(name).SUFFIXES for name in format_names()}
    tables.check_file(path, dict.fromkeys(each for own in known.values() for each in own))
    names = [name for name, own in known.items() if suffix in own]
    if len(names) == 1 or has_columns:
        return names[0]
    text = read_text(path)[:_SAMPLE]
    signs = {n: reader(n).likeness(text) for n in names if hasattr(reader(n), "likeness")}
    if any(signs.values()):
        return max(signs, key=signs.__getitem__)
    if suffix in tables.SUFFIXES or not text.strip():
        return names[0]
    if usual := [name for name in names if name not in signs]:
        return usual[0]
    raise SimuleeError(
        f"{path} does not look like a bank. Say what it is with --format ({', '.join(names)}) "
        "or, for a table, say which column is which with --column."
    )
