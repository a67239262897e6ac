"""HTML as the text that a student would read, with its maths, tables and lists intact."""

from collections.abc import Iterable
from html import unescape
from typing import NamedTuple

from lxml.etree import _Element as Element

from simulee.items.markup.parsing import parse
from simulee.items.markup.spacing import collapse, tidy
from simulee.items.markup.writer import Writer
from simulee.items.media import media_in


class Text(NamedTuple):
    text: str
    media: str = ""  # "a picture", "a sound" or "a video"


def html_to_text(html: str | Element) -> Text:
    """Read HTML, or the content of an XHTML element."""
    if isinstance(html, str) and "<" not in html:
        return plain_text(tidy(collapse(unescape(html))))
    writer = Writer(parse(html) if isinstance(html, str) else html)
    return Text(writer.text, writer.media or media_in(writer.text))


def plain_text(text: str) -> Text:
    """Read text in which `<` and `&` mean themselves."""
    return Text(text.strip(), media_in(text))


def joined(parts: Iterable[Text], between: str = "\n\n") -> Text:
    parts = list(parts)
    media = next((part.media for part in parts if part.media), "")
    return Text(between.join(part.text for part in parts if part.text), media)
