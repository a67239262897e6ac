"""Users' text as HTML: its LaTeX becomes MathML, and everything else stays text."""

import html
import re
from functools import lru_cache
from itertools import groupby
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

_INSIDE = r"(?:(?!\\[(\[]).){1,2000}?"
# A lone $ opens maths only if it hugs its content and no digit follows the close: $3 and $4 don't.
_MATHS = re.compile(
    rf"\\\((?P<inline>{_INSIDE})\\\)|\\\[(?P<block>{_INSIDE})\\\]|\$\$(?P<dollars>[^$]{{1,2000}})\$\$"
    r"|(?<![\\$\w])\$(?P<dollar>[^\s$](?:[^$\n]{0,500}?[^\s$\\])?)\$(?![\w$])",
    re.DOTALL,
)
_MACROS = re.compile(r"\\((re)?new|def|let|Declare)")  # a few of them can expand without bound
_TAG = re.compile(
    "m(ath|row|i|n|o|s|text|space|frac|sqrt|root|sub|sup|subsup|under|over|underover|table|tr|td"
    "|style|padded|phantom|enclose)"
)
_ATTRIBUTE = re.compile(
    "accent|accentunder|columnalign|displaystyle|fence|form|largeop|linethickness|mathvariant"
    "|movablelimits|notation|separator|stretchy|width"
)
_RULE = re.compile(r"[|\s:-]+")


def typeset(text: str) -> Markup:
    """Lines of cells between bars become a table."""
    parts = []
    for is_table, group in groupby(text.split("\n"), _is_row):
        lines = list(group)
        parts.append(_table(lines) if is_table and len(lines) > 1 else _prose("\n".join(lines)))
    return Markup().join(parts)


def excerpt(text: str, length: int = 160) -> Markup:
    """The start of a text on one line, never cut inside a formula."""
    text = " ".join(text[: length + 4000].split())
    end = max([length, *(m.end() for m in _MATHS.finditer(text) if m.start() < length)])
    return _prose(text[:end]) + ("…" if text[end:] else "")


def _is_row(line: str) -> bool:
    return line.startswith("| ") and line.rstrip().endswith(" |")


def _table(lines: list[str]) -> Markup:
    rows = [line.rstrip()[2:-2].split(" | ") for line in lines if not _RULE.fullmatch(line)]
    cells = (Markup("</td><td>").join(map(_prose, row)) for row in rows)
    body = Markup().join(Markup("<tr><td>{}</td></tr>").format(row) for row in cells)
    return Markup('<table class="given">{}</table>').format(body)


def _prose(text: str) -> Markup:
    parts, end = [], 0
    for match in _MATHS.finditer(text):
        formula = _formula(match[match.lastgroup or 0])
        parts += [escape(text[end : match.start()]), formula or escape(match[0])]
        end = match.end()
    return Markup().join([*parts, escape(text[end:])])


@lru_cache(maxsize=4096)
def _formula(latex: str) -> Markup | None:
    if _MACROS.search(latex):
        return None
    try:
        # An item's % is a percentage, not the start of a comment.
        return _rebuilt(convert_to_element(re.sub(r"(?<!\\)%", r"\\%", latex)))
    except Exception:  # it has an exception class for each kind of bad LaTeX, which stays as typed
        return None


def _rebuilt(element: Element) -> Markup:
    """The converter passes on markup, links and styles from its input. Only maths is kept."""
    tag = element.tag if _TAG.fullmatch(element.tag) else "mrow"
    kept = [(name, value) for name, value in element.items() if _ATTRIBUTE.fullmatch(name)]
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept)
    inside = "".join([escape(html.unescape(element.text or "")), *map(_rebuilt, element)])
    return Markup(f"<{tag}{attributes}>{inside}</{tag}>")
