"""Word's automatic numbers and letters, which a document implies but does not hold."""

import re

from lxml.etree import _Element as Element

from simulee.items.markup.layout import list_numeral
from simulee.items.word.styles import Styles, attribute, value, whole

_KINDS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


class Numbering:
    def __init__(self, part: Element | None, styles: Styles) -> None:
        self._styles = styles
        self._lists: dict[str | None, Element] = {}
        self._schemes: dict[str | None, Element] = {}
        if part is not None:
            self._lists = {attribute(e, "numId"): e for e in part.iterfind("{*}num")}
            schemes = part.iterfind("{*}abstractNum")
            self._schemes = {attribute(e, "abstractNumId"): e for e in schemes}
        # Lists with one scheme share their counts, until one of them starts afresh.
        self._counts: dict[str | None, dict[int, int]] = {}
        self._begun: set[tuple[str | None, int]] = set()

    def label(self, paragraph: Element) -> str:
        """Count this paragraph, and give what Word prints before it."""
        list_id = self._styles.of(paragraph, "pPr/numPr/numId")
        if list_id is None or (listing := self._lists.get(list_id)) is None:
            return ""
        depth = whole(self._styles.of(paragraph, "pPr/numPr/ilvl"), 0)
        level = self._level(listing, depth)
        counts = self._counts.setdefault(value(listing, "abstractNumId"), {})
        restart = value(_at(listing, "lvlOverride", depth), "startOverride")
        if restart is not None and (list_id, depth) not in self._begun:
            counts[depth] = whole(restart, 1)
        else:
            counts[depth] = counts.get(depth, whole(value(level, "start"), 1) - 1) + 1
        self._begun.add((list_id, depth))
        for deeper in [other for other in counts if other > depth]:
            del counts[deeper]
        if value(level, "numFmt") in ("bullet", "none", None):
            return "- " if value(level, "numFmt") == "bullet" else ""

        def shown(found: re.Match[str]) -> str:
            of = int(found[1]) - 1
            kind = _KINDS.get(value(self._level(listing, of), "numFmt") or "")
            return list_numeral(counts.get(of, 1), kind)

        label = re.sub("%([1-9])", shown, (value(level, "lvlText") or "")[:50]).strip()
        if re.fullmatch(r"\d+(\.\d+)+\.?", label):  # in 2.3, the question's own number is the last
            label = label.rstrip(".").rpartition(".")[2]
        return f"{label}. " if label[-1:].isalnum() else f"{label} "

    def _level(self, listing: Element, depth: int) -> Element | None:
        override = _at(listing, "lvlOverride", depth)
        if override is not None and (level := override.find("{*}lvl")) is not None:
            return level
        scheme = self._schemes.get(value(listing, "abstractNumId"))
        for style in self._styles.lineage(value(scheme, "numStyleLink")):  # a list style's own
            linked = self._lists.get(value(style, "pPr/numPr/numId"))
            return _at(self._schemes.get(value(linked, "abstractNumId")), "lvl", depth)
        return _at(scheme, "lvl", depth)


def _at(parent: Element | None, tag: str, depth: int) -> Element | None:
    children = () if parent is None else parent.iterfind("{*}" + tag)
    return next((child for child in children if attribute(child, "ilvl") == str(depth)), None)
