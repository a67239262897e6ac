"""A sweep file's cells. Every mistake in the file is found before any of them runs."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from cluster.commands.simulate import SimulateOptions
from cluster.named_options import Options, checked, mapping, options_named
from simulee.errors import SimuleeError
from simulee.files import expanded
from simulee.models.bound import Bound
from simulee.stores import is_uri
from simulee.tables import column_name

MAX_CELLS, MAX_BYTES = 10_000, 2**20

_NAMES = [field.name for field in fields(SimulateOptions)]


@dataclass(frozen=True)
class Cell:
    bank: str  # as the file wrote it, as are `truth` and `written`
    truth: str | None
    written: Options
    varied: Options  # those that come from the grid
    folder: Path  # of the file, which its paths are relative to

    @property
    def options(self) -> SimulateOptions:
        found = dict(self.written)
        for name in found.keys() & {"upper", "lower", "scorer"}:
            found[name] = Bound(found[name]).resolved(self.folder).model
        for name in found.keys() & {"population", "anchors"}:
            found[name] = found[name] if is_uri(found[name]) else str(self.path_of(found[name]))
        return options_named(SimulateOptions, found)

    def path_of(self, name: str) -> Path:
        return self.folder / expanded(name)


class _Loader(yaml.BaseLoader):
    """Leaves values as text, and refuses a repeated key, of which YAML would keep the last."""

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        return "" if not node.style and text in ("null", "Null", "NULL", "~") else text

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs: Any = super().construct_mapping(node, deep)
        if len({column_name(key) for key in pairs}) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=node.start_mark)
        return {column_name(key): value for key, value in pairs.items()}


def read_cells(path: Path) -> list[Cell]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SimuleeError(f"it is larger than {MAX_BYTES // 2**20} MiB.")
        return list(_cells(yaml.load(path.read_bytes(), _Loader), path.parent.absolute()))
    except OSError as error:
        raise SimuleeError(f"cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise SimuleeError(f"{path}{where}: {problem}. Correct it.") from None
    except (OverflowError, RecursionError, ValueError, yaml.YAMLError):
        raise SimuleeError(f"{path}: it is not YAML in UTF-8. Correct it.") from None
    except SimuleeError as error:
        raise SimuleeError(f"{path}: {error}") from None


def _cells(sweep: Any, folder: Path) -> Iterator[Cell]:
    sweep = mapping(sweep, "the file", ("banks", "options", "grid"))
    common = checked(SimulateOptions, sweep.get("options"), "options")
    axes = [_axis(*each) for each in mapping(sweep.get("grid"), "grid").items()]
    if not isinstance(banks := sweep.get("banks"), list) or not banks:
        raise SimuleeError("it needs a list of banks, such as `banks: [{path: bank.csv}]`.")
    if (count := len(banks) * math.prod(map(len, axes))) > MAX_CELLS:
        raise SimuleeError(f"it has {count:,} cells. Split it into sweeps of up to {MAX_CELLS:,}.")
    for entry in banks:
        entry = {"path": entry} if isinstance(entry, str) else entry
        own = mapping(entry, "a bank", ("path", "truth", *_NAMES))
        bank, truth = own.pop("path", ""), own.pop("truth", "")
        if not (bank and isinstance(bank, str) and isinstance(truth, str)):
            raise SimuleeError("each bank needs one `path`, and may have one `truth`.")
        own = checked(SimulateOptions, own, bank)
        for choices in itertools.product(*axes):
            names = [name for part in (own, *choices) for name in part]
            if twice := next((name for name in names if names.count(name) > 1), None):
                raise SimuleeError(f"{twice} is set twice, by the grid or a bank. Keep one.")
            varied = {name: value for choice in choices for name, value in choice.items()}
            written = {name: v for name, v in (common | own | varied).items() if v is not None}
            yield Cell(bank, truth or None, written, varied, folder)


def _axis(name: str, values: Any) -> list[Options]:
    """A value that is a mapping sets several options at once, as a pair's two bounds."""
    if not isinstance(values, list) or not values:
        raise SimuleeError(f"in grid, {name} needs a list of values, such as `{name}: [a, b]`.")
    return [
        checked(SimulateOptions, v if isinstance(v, dict) else {name: v}, "grid") for v in values
    ]
