"""The formatting of Word's paragraphs and runs, whether it is set directly or by a style."""

from collections.abc import Iterator

from lxml.etree import _Element as Element

_MAX_ANCESTORS = 20  # styles can be based on each other in a ring


def attribute(element: Element, name: str) -> str | None:
    """Word's attributes share their element's namespace."""
    return element.get(f"{element.tag.rpartition('}')[0]}}}{name}")


def value(element: Element | None, path: str, name: str = "val") -> str | None:
    """A property, such as "numPr/ilvl". One that is there with no value is on."""
    found = None if element is None else element.find("{*}" + path.replace("/", "/{*}"))
    if found is None:
        return None
    return "on" if (given := attribute(found, name)) is None and name == "val" else given


def whole(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 7 else default


class Styles:
    def __init__(self, part: Element) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in part.iterfind("{*}style")}

    def lineage(self, style_id: str | None) -> Iterator[Element]:
        for _ in range(_MAX_ANCESTORS):
            if style_id is None or (style := self._by_id.get(style_id)) is None:
                return
            yield style
            style_id = value(style, "basedOn")

    def of(self, element: Element, path: str, name: str = "val") -> str | None:
        """A property of a paragraph ("pPr/…") or of a run ("rPr/…")."""
        style_id = value(element, f"{path[0]}Pr/{path[0]}Style")
        values = (value(source, path, name) for source in (element, *self.lineage(style_id)))
        return next((found for found in values if found is not None), None)
