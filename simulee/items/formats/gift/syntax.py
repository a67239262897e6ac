"""Cuts a GIFT file into questions, and each question at its braces."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

# An escaped character hides as a noncharacter until the syntax around it has been read.
_MASKS = {sign: chr(0xFDD0 + place) for place, sign in enumerate("\\:#={}~n")}
_UNMASK = {ord(mask): "\n" if sign == "n" else sign for sign, mask in _MASKS.items()}
_ESCAPE = re.compile(r"\\([\\:#={}~]|n(?!(?:eq|abla|otin)\b))")  # LaTeX's \neq is no line break
_SURELY_ANSWERS = re.compile(r"\s*+[=~#]|[^~{]*+~")
_BARE_ANSWER = re.compile(r"\{\s*+(T|F|TRUE|FALSE)?\s*+[#}]|(?<=\?)|(?<=\? )", re.I)
_ENDS_LINE = re.compile(r'[ \t";]*+(\n|\Z)')


class Block(NamedTuple):
    where: str
    parts: list[str]  # text and answers by turns, with escapes masked
    extra: dict[str, str]


def unmasked(text: str) -> str:
    return text.translate(_UNMASK).strip()


def blocks(text: str) -> Iterator[Block]:
    category = ""
    for lines, comments in _paragraphs(_ESCAPE.sub(lambda found: _MASKS[found[1]], text)):
        if lines[0][1].lstrip().upper().startswith("$CATEGORY:"):
            category = unmasked(lines.pop(0)[1].partition(":")[2])
        extra = {"category": category} if category else {}
        for kind, name in ("id", "idnumber"), ("tag", "tags"):
            if values := re.findall(rf"\[{kind}:([^\[\]]+)\]", comments):
                extra[name] = ", ".join(values)
        line = 0
        for parts in _questions("\n".join(text for _, text in lines)) if lines else ():
            yield Block(f"line {lines[line][0]}", [parts[0].lstrip(), *parts[1:]], extra)
            line += sum(part.count("\n") for part in parts) + 1


def _paragraphs(text: str) -> Iterator[tuple[list[tuple[int, str]], str]]:
    """The numbered lines between blank ones, with the comments on them."""
    lines: list[tuple[int, str]] = []
    comments: list[str] = []
    tags, after_blank = "", False
    for number, line in enumerate(text.split("\n"), 1):
        start = line.lstrip()
        if start.startswith("//"):
            comments.append(start)
        elif not start:
            after_blank = True
        else:
            last = lines[-1][1].strip() if lines else ""
            only_title = len(lines) == 1 and last.startswith("::") and last.endswith("::")
            goes_on = only_title or (start[0] in "{=~#}" and "}" not in last)
            if lines and (start.startswith(("::", "$CATEGORY:")) or (after_blank and not goes_on)):
                yield lines, tags
                lines = []
            if not lines:
                tags, comments = " ".join(comments), []
            lines.append((number, line))
            after_blank = False
    if lines:
        yield lines, tags


def _questions(text: str) -> Iterator[list[str]]:
    """Moodle wants a blank line between questions. Without one, a line with answers ends each."""
    spans = _answer_spans(text)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    parts: list[str] = []
    for place, (start, end) in enumerate(pairwise(edges)):
        part = text[start + 1 : end - 1] if place % 2 else text[start:end]
        if place % 2 == 0 and 0 < place < 2 * len(spans) and "\n" in part:
            tail, _, part = part.partition("\n")
            yield [*parts, tail]
            parts = []
        parts.append(part)
    if len(parts) > 1 and "\n" in parts[-1] and re.search(r"\{\s*[=~#]", parts[-1]):
        parts[-1], _, unclosed = parts[-1].partition("\n")
        yield parts
        parts = [unclosed]
    yield parts


def _answer_spans(text: str) -> list[tuple[int, int]]:
    """Where the answers are. People leave LaTeX's braces unescaped, so not every pair counts."""
    pairs, depth, start = [], 0, 0
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            start, depth = start if depth else brace.start(), depth + 1
        elif depth:
            depth -= 1
            pairs += [] if depth else [(start, brace.end())]
    spans = [
        (start, end)
        for start, end in pairs
        if _SURELY_ANSWERS.match(text, start + 1, end)
        or (_ENDS_LINE.match(text, end) and _BARE_ANSWER.match(text, start, end))
    ]
    return spans or ([] if depth else pairs[-1:])
