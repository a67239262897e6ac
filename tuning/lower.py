"""Wrong solutions as examples for a lower bound, in the very prompts that it will be given."""

import json
from contextlib import suppress
from pathlib import Path

from simulee.errors import SimuleeError
from simulee.items import Item, ItemType
from simulee.items.draft import Unusable
from simulee.items.kinds import declared_type
from simulee.students.population import Population
from simulee.students.prompts import request_for
from simulee.tables import Record, read_records
from tuning.recipe import Example
from tuning.rows import Malformed, read_rows, text_of

_KNOWN = ("question", "wrong", "options", "answer")


def has_errors(path: Path) -> bool:
    """Whether its rows have a `wrong` solution. Anything else is taken for a bank."""
    with suppress(SimuleeError):
        return any("wrong" in row.fields for row in read_records(path, _KNOWN, keep_faults=True))
    return False


def read_errors(path: Path) -> list[Example]:
    return [example for row in read_rows(path, _KNOWN, _examples) for example in row]


def _examples(record: Record) -> list[Example]:
    """The working and its end; then, branching off it, the answer that follows the cue."""
    item, wrong = _item(record), text_of(record.fields, ["wrong"])
    request = request_for(item, Population())
    where = record.where, item.question, request.prompts[0]
    working = f" {wrong}" if request.opening else wrong
    examples = [Example(*where, working, request.opening)]
    names = ("wrong_answer", "choice") if item.options else ("wrong_answer",)
    if request.opening and (answer := text_of(record.fields, names, required=False)):
        if item.options and (answer := answer.upper()) not in [*item.letters]:
            raise Malformed(f"its wrong answer {answer!r:.40} is not the letter of an option")
        cued = request.opening + working + request.cues[0]
        examples.append(Example(*where, f" {answer}", cued, ends=not item.options))
    return examples


def _item(record: Record) -> Item:
    """Only its prompt is wanted, in which the key plays no part."""
    options = record.fields.get("options") or []
    if isinstance(options, str):
        with suppress(RecursionError, ValueError):
            options = json.loads(options, parse_int=str, parse_float=str)
    if not isinstance(options, list) or not all(isinstance(option, str) for option in options):
        raise Malformed("its `options` are not a list of texts")
    kind = text_of(record.fields, ["type"], required=False)
    with suppress(Unusable):
        kind = declared_type(kind) or ""
    kind = kind if kind in (ItemType.NUMERIC, ItemType.SHORT_TEXT) else ItemType.OPEN
    kind = ItemType.SINGLE_CHOICE if options else ItemType(kind)
    try:
        return Item("", kind, text_of(record.fields, ["question"]), tuple(options), ("A",))
    except SimuleeError as error:
        raise Malformed(str(error).partition(": ")[2].rstrip(".")) from None
