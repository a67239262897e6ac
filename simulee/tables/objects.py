"""JSON Lines and JSON."""

import json
import re
from pathlib import Path
from typing import Any

from simulee.errors import SimuleeError
from simulee.tables.header import Columns, Record, Row
from simulee.tables.source import read_text


class _RepeatedName(dict[str, Any]):
    """An object that gives one name two values."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    return fields if len(fields) == len(pairs) else _RepeatedName(fields)


_JSON = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda word: None if word == "NaN" else word,  # data frames' empty cell
    object_pairs_hook=_object,
    strict=False,
)
_NO_RECORD = re.compile(r"\s*($|#|//|```)")  # a blank line, a comment or a Markdown fence
_TOO_DEEP = "the JSON is nested too deeply; flatten it"


def json_records(path: Path, columns: Columns) -> list[Record]:
    """Go by the content, since .json and .jsonl are often given each other's extension."""
    text = read_text(path)
    numbered = enumerate(text.split("\n"), 1)
    lines = [(n, line) for n, line in numbered if not _NO_RECORD.match(line)]
    names: dict[str, str] = {}

    def record(where: str, value: Any) -> Record:
        if not isinstance(value, dict):
            return Record(where, {}, "this is not a JSON object; write it as {...}")
        names.update({name: columns.name_of(name) for name in value if name not in names})
        fields = {names[name]: field for name, field in value.items()}
        if isinstance(value, _RepeatedName) or len(fields) < len(value):
            return Record(where, {}, "two fields have the same name; rename or remove one")
        return Record(where, fields)

    def line_record(number: int, line: str) -> Record:
        try:
            return record(f"line {number}", _JSON.decode(line.strip().removesuffix(",")))
        except json.JSONDecodeError as error:
            fault = f"this is not valid JSON ({error.msg}: column {error.colno}); correct the line"
        except RecursionError:
            fault = _TOO_DEEP
        return Record(f"line {number}", {}, fault)

    try:
        # Blanked, not removed, so that an error's line number stays true.
        whole = _JSON.decode(re.sub(r"(?m)^```\w*$", "", text))
    except (json.JSONDecodeError, RecursionError) as error:
        if not lines or any(re.match(r"\s?\{.*\}", line) for _, line in lines[:5]):
            return [line_record(n, line) for n, line in lines if line.strip() not in ("[", "]")]
        if isinstance(error, RecursionError):
            raise SimuleeError(f"{path}: {_TOO_DEEP}.") from None
        raise SimuleeError(
            f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}: column "
            f"{error.colno}). Write one array of objects, or one object on each line."
        ) from None
    if isinstance(whole, dict):
        lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        outer, inner = (columns.matches(Row("", list(x))) for x in (whole, [*lists, [{}]][0][0]))
        if len(lists) != 1 or outer > 1 or outer > inner:
            return [record(f"line {lines[0][0]}", whole)]
        whole = lists[0]  # a wrapper, such as {"items": [...]}
    entries = whole if isinstance(whole, list) else [whole]
    return [record(f"entry {number}", entry) for number, entry in enumerate(entries, 1)]
