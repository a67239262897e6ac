"""What people write beside and under a key that is no part of it."""

import re
from dataclasses import replace

from simulee.items.draft import Draft
from simulee.items.keys import KeyStyle, readings_of
from simulee.items.kinds import SHORT_WORDS
from simulee.items.lettered.lines import Line
from simulee.items.lettered.question import Question
from simulee.tables import column_name

_FIELD = re.compile(r"\s*+([^\W\d_][^\d:=.?]{0,30}+)[:：]\s*+(?=[^\s/])")
_USUAL = re.compile(
    r"(sub_?)?topic|subject|category|chapter|unit|tags?|marks?|points?|difficulty|level|source"
    r"|ref(erence)?|page|(learning_)?objective|standard|skill|explanation|feedback|rationale"
)
_LETTERS_AND_REMARK = re.compile(
    r"(\(?[A-Za-z](?:(?:, ?| and )[A-Za-z])*\)?)"
    r"(?:\.?\s*+\(|\s*+[-–—:]\s|[.)]\s++(?=[A-Z])|,? (?=because|since))"
    r"\s*+(?!(?:or|and|also)\b)(.+)"
)


def field_name(line: Line) -> str:
    """The name in a line such as "Topic: Numbers"."""
    found = _FIELD.match(line.text)
    return column_name(found[1]) if found and len(found[1].split()) <= 3 else ""


def is_usual_field(line: Line) -> bool:
    return bool(_USUAL.fullmatch(field_name(line)))


def take_fields(question: Question) -> dict[str, str]:
    """Take from under the keys the lines that do not continue them."""
    fields: dict[str, list[str]] = {}
    for lines in question.keys:
        first, *rest = lines
        del lines[1:]
        key = first.text.strip()
        # A long answer may have "First: …" lines of its own. Nothing continues a letter or number.
        is_short = 0 < len(key.split()) <= SHORT_WORDS and key[-1] != ":" and not question.is_essay
        is_over = len(question.options) > 1 or (is_short and not any(map(str.isalpha, key)))
        name = "feedback" if is_over else ""
        for line in rest:
            text = line.text
            if field_name(line) and (name or is_short or is_usual_field(line)):
                name, text = field_name(line), _FIELD.sub("", text, count=1)
            if name:
                fields.setdefault(name, []).append(text.strip())
            else:
                lines.append(line)
    if question.feedback:
        fields.setdefault("feedback", []).extend(line.text for line in question.feedback)
    return {name: "\n".join(texts) for name, texts in fields.items()}


def without_remark(draft: Draft) -> Draft:
    """Read the key "B (Paris is the capital)" as B, unless the remark names another option."""
    found = _LETTERS_AND_REMARK.fullmatch(draft.keys[0]) if len(draft.keys) == 1 else None
    if not found or any(readings_of(draft).values()):
        return draft
    remark = found[2].rstrip(").")
    letters, named = (readings_of(replace(draft, keys=(key,))) for key in (found[1], remark))
    rivals = {named.get(KeyStyle.LETTER), named.get(KeyStyle.TEXT)}
    if any(rivals - {letters.get(KeyStyle.LETTER)}):
        return draft
    return replace(draft, keys=(found[1],), extra={"feedback": remark, **draft.extra})
