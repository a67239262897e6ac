"""A sweep file's cells. Every mistake in the file is found before any of them runs."""

import difflib
import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from cluster.commands.simulate import SimulateOptions
from simulee.errors import SimuleeError
from simulee.models.bound import Bound
from simulee.stores import is_uri
from simulee.tables import column_name

MAX_CELLS, MAX_BYTES = 10_000, 2**20

Options = dict[str, Any]

_NAMES = [field.name for field in fields(SimulateOptions)]
_VALID = TypeAdapter(SimulateOptions)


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
        return _VALID.validate_python(found)

    def path_of(self, name: str) -> Path:
        return self.folder / Path(name).expanduser()


class _Loader(yaml.BaseLoader):
    """Leaves values as text, and refuses a repeated key, of which YAML would keep the last."""

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        return "" if not node.style and text in ("null", "Null", "NULL", "~") else text

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping: Any = super().construct_mapping(node, deep)
        if len({column_name(key) for key in mapping}) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=node.start_mark)
        return {column_name(key): value for key, value in mapping.items()}


def read_cells(path: Path) -> list[Cell]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SimuleeError(f"it is larger than {MAX_BYTES // 2**20} MiB.")
        return list(_cells(yaml.load(path.read_bytes(), _Loader), path.parent.absolute()))
    except OSError as error:
        raise SimuleeError(f"cannot read {path}: {error.strerror}.") from None
    except (RecursionError, yaml.YAMLError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise SimuleeError(f"{path}{where}: {problem or 'it is not YAML'}. Correct it.") from None
    except SimuleeError as error:
        raise SimuleeError(f"{path}: {error}") from None


def _cells(sweep: Any, folder: Path) -> Iterator[Cell]:
    sweep = _mapping(sweep, "the file", ("banks", "options", "grid"))
    common = _options(sweep.get("options"), "options")
    axes = [_axis(*each) for each in _mapping(sweep.get("grid"), "grid").items()]
    if not isinstance(banks := sweep.get("banks"), list) or not banks:
        raise SimuleeError("it needs a list of banks, such as `banks: [{path: bank.csv}]`.")
    if (count := len(banks) * math.prod(map(len, axes))) > MAX_CELLS:
        raise SimuleeError(f"it has {count:,} cells. Split it into sweeps of up to {MAX_CELLS:,}.")
    for entry in banks:
        entry = {"path": entry} if isinstance(entry, str) else entry
        own = _mapping(entry, "a bank", ("path", "truth", *_NAMES))
        bank, truth = own.pop("path", ""), own.pop("truth", "")
        if not (bank and isinstance(bank, str) and isinstance(truth, str)):
            raise SimuleeError("each bank needs one `path`, and may have one `truth`.")
        own = _options(own, bank)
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
    return [_options(v if isinstance(v, dict) else {name: v}, "grid") for v in values]


def _options(given: Any, where: str) -> Options:
    """Checked, and in one spelling. An empty value is None, which stands for the default."""
    options = _mapping(given, where, _NAMES)
    for name, value in options.items():
        if name == "ratios" and isinstance(value, list) and all(isinstance(v, str) for v in value):
            value = ",".join(value)
        if value == "":
            options[name] = None
            continue
        value = [value] if name == "column" and isinstance(value, str) else value
        try:
            valid = getattr(_VALID.validate_python({name: value}), name)
        except ValidationError as error:
            raise SimuleeError(f"in {where}, {name}: {error.errors()[0]['msg']}.") from None
        if name == "pairs" and valid < 1:
            raise SimuleeError(f"in {where}, pairs must be at least 1.")
        options[name] = valid if isinstance(valid, int | float) else value
    return options


def _mapping(given: Any, where: str, known: Collection[str] | None = None) -> Options:
    if not isinstance(given := given or {}, dict):
        raise SimuleeError(f"{where} must hold lines such as `name: value`.")
    for name in given:
        if known is not None and name not in known:
            close = difflib.get_close_matches(name, known, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"Use: {', '.join(known)}."
            raise SimuleeError(f"in {where}, {name!r:.60} is not a key. {remedy}")
    return dict(given)
