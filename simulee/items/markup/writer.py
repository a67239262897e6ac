"""Walks HTML's elements and writes their text."""

from lxml.etree import _Element as Element

from simulee.items.emphasis import BLANK, SCRIPTS, marks_for, styled, with_scripts
from simulee.items.markup.embedded import EMBEDDED, embedded, maths
from simulee.items.markup.layout import grid, listing
from simulee.items.markup.parsing import looks_of, parse
from simulee.items.markup.spacing import BREAK, EDGES, KEEP, LINE, PARAGRAPH, collapse, tidy
from simulee.items.mathml import tag_of, to_latex
from simulee.items.media import media_at

_MAX_DEPTH = 100  # of elements within elements
_PARAGRAPHS = {"p", "blockquote", "figure", "dl", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_LINES = {"div", "section", "article", "center", "li", "dt", "dd", "caption", "figcaption", "tr"}
_DROPPED = {"script", "style", "head", "title", "template", "noscript", "rp", "xml"}


class Writer:
    def __init__(self, root: Element) -> None:
        self.media = ""
        self.preformatted = 0
        self.marks = {*marks_for("".join(root.itertext())), "highlighted", *SCRIPTS}
        self.text = with_scripts(tidy(self.content(root, 0)))

    def content(self, element: Element, depth: int) -> str:
        parts = [self.words(element.text)]
        for child in element:
            parts += self.element(child, depth + 1), self.words(child.tail)
        return "".join(parts)

    def words(self, text: str | None) -> str:
        return (text or "").translate(KEEP) if self.preformatted else collapse(text or "")

    def element(self, element: Element, depth: int) -> str:
        if not (tag := tag_of(element)):
            return ""
        looks = looks_of(element, tag)
        if tag == "script" and element.get("type", "").startswith("math/tex"):
            return maths(element.text or "")
        if tag in _DROPPED or "hidden" in looks:
            return ""
        if depth > _MAX_DEPTH:
            return self.words("".join(element.itertext()))
        if tag == "math":
            return maths(to_latex(element))
        if tag in EMBEDDED:
            text, kind = embedded(element, tag, lambda html: Writer(parse(html)).text)
            self.media = self.media or kind
            return text
        if tag == "a":
            self.media = self.media or media_at(element.get("href", ""))
        self.preformatted += "pre" in looks
        text = self.laid_out(element, tag, depth)
        self.preformatted -= "pre" in looks
        for look in sorted(looks & self.marks):
            text = styled(text, look, EDGES)
        if tag in _PARAGRAPHS or tag in ("pre", "table"):
            return PARAGRAPH + text.strip(BREAK) + PARAGRAPH
        return LINE + text + LINE if tag in _LINES else text

    def laid_out(self, element: Element, tag: str, depth: int) -> str:
        match tag:
            case "br":
                return BREAK
            case "input":
                return BLANK if element.get("type", "text") in ("text", "number") else ""
            case "table":
                return grid(self, element, depth)
            case "ol" | "ul":
                return listing(self, element, depth)
            case "q":
                return f"“{self.content(element, depth)}”"
            case "rt":
                return f"({self.content(element, depth)})"
        return self.content(element, depth)
