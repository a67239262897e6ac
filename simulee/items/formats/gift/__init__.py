"""Moodle's GIFT: `::title:: question {=right ~wrong}`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from simulee.items.draft import Draft, Entry, Note, Unusable
from simulee.items.emphasis import BLANK
from simulee.items.formats.gift.answers import answered
from simulee.items.formats.gift.syntax import Block, blocks, unmasked
from simulee.items.graded import with_titles_as_ids
from simulee.items.kinds import unsupported_type
from simulee.items.stray_html import without_html
from simulee.tables.source import read_text

SUFFIXES = (".txt", ".gift")

_ANSWERS = re.compile(r"(?<![\\^_])\{\s*+([=~#]|(T|F|TRUE|FALSE)?\s*+[}#])|^::", re.M)
_TITLE = re.compile(r"::(.*?)::", re.S)
_FORMAT = re.compile(r"\s*\[(html|moodle|plain|markdown)\]")


def likeness(text: str) -> int:
    return len(_ANSWERS.findall(text))


def read(path: Path) -> Iterator[Entry]:
    return with_titles_as_ids(_entries(read_text(path)))


def _entries(text: str) -> Iterator[Entry]:
    for block in blocks(text):
        try:
            yield from _question(block)
        except Unusable as reason:
            yield reason.at(block.where)


def _question(block: Block) -> list[Entry]:
    before, *rest = block.parts
    extra = dict(block.extra)
    if title := _TITLE.match(before):
        extra["title"], before = unmasked(title[1]), before[title.end() :]
    if not rest:
        if "{" in before or "}" in before:
            raise Unusable("its answers are not between { and }; add the missing brace")
        if before.rstrip().endswith("?"):
            raise Unusable("it has no answers; add them between { and }")
        return [Note(block.where, "Text with no answers, such as a description, was left out")]
    if len(rest) > 2:
        raise unsupported_type("cloze")
    answers, after = rest
    # Text after the answers makes them a missing word, unless it is left over from code.
    question = before + BLANK + after if after.strip('"; \t\n') else before
    draft, notes = answered(Draft(block.where, question, extra=extra), answers)
    return [_as_text(draft), *notes]


def _as_text(draft: Draft) -> Draft:
    """Each text may name its format. An option's is otherwise the question's."""
    named = _FORMAT.match(draft.question)
    default = named[1] if named else "moodle"
    media = []

    def read(text: str, inherited: str) -> str:
        own = _FORMAT.match(text)
        text = unmasked(text[own.end() :] if own else text)
        if (own[1] if own else inherited) != "html":
            return text
        from simulee.items.markup import html_to_text  # lxml is slow to import

        text, shown = html_to_text(text)
        media.append(shown)
        return text

    draft = replace(
        draft,
        question=read(draft.question, default),
        options=tuple(read(option, default) for option in draft.options),
        keys=tuple(read(key, "plain") for key in draft.keys),
        media=next(filter(None, media), ""),
    )
    # Moodle's own format and Markdown both let HTML through.
    return draft if default == "plain" or media else without_html(draft, platform=True)
