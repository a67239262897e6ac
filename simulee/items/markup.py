"""HTML as the text that a student would read, with its maths, tables and lists intact."""

import re
from collections.abc import Iterable
from html import unescape
from string import ascii_lowercase
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree
from lxml.etree import _Element as Element
from lxml.html import defs

from simulee.errors import SimuleeError
from simulee.items.mathml import tag_of, to_latex
from simulee.items.media import PICTURE, SOUND, VIDEO, media_at, media_in, stand_in

BLANK = "_____"


class Text(NamedTuple):
    text: str
    media: str = ""  # "a picture", "a sound" or "a video"


# While text is built, control characters stand for the white space that must not collapse.
_LINE, _PARAGRAPH, _BREAK, _SPACE, _TAB = "\x01", "\x02", "\x03", "\x04", "\x05"
_KEEP = str.maketrans({"\n": _BREAK, " ": _SPACE, "\xa0": _SPACE, "\t": _TAB, "\r": ""})
_RESTORE = str.maketrans({_SPACE: " ", _TAB: "\t", "\u200b": "", "\ufeff": "", "\xad": ""})
_EDGES = f" \xa0{_LINE}{_PARAGRAPH}{_BREAK}"
_MAX_DEPTH = 100  # of elements within elements
_MAX_SPAN = 50  # columns that merged cells are spread over

_PARAGRAPHS = {"p", "blockquote", "figure", "dl", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_LINES = {"div", "section", "article", "center", "li", "dt", "dd", "caption", "figcaption", "tr"}
_DROPPED = {"script", "style", "head", "title", "template", "noscript", "rp", "xml"}
_EMBEDDED = {
    **dict.fromkeys(["img", "svg", "canvas", "object", "embed", "applet", "iframe"], PICTURE),
    "audio": SOUND,
    "video": VIDEO,
}
# Copies of maths for screen readers, and KaTeX's drawing of the MathML beside it.
_HIDDEN_CLASS = re.compile(r"hidden-readable|screenreader-only|accesshide|sr-only|katex-html")
_STYLES = {
    "hidden": r"display:none|visibility:hidden",
    "pre": r"white-space:pre(;|$)",
    "sup": r"vertical-align:super",
    "sub": r"vertical-align:sub",
    "u": r"text-decoration[^;]{0,40}underline",
    "s": r"text-decoration[^;]{0,40}line-through",
    "b": r"font-weight:(bold|[6-9]00)",
    "i": r"font-style:italic",
}
_SYNONYMS = {"ins": "u", "del": "s", "strike": "s", "strong": "b", "em": "i"}
_MARKS = {"u": "underlined", "s": "struck out", "mark": "highlighted"}
_MARKS_IF_NAMED = {"b": "bold", "i": "italic"}  # mere emphasis, unless the text speaks of them
_ROMAN = {100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_LIST_STYLES = {
    "lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A",
    "lower-roman": "i", "upper-roman": "I",
}  # fmt: skip
_EQUATION_ADDRESS = re.compile(r"/equation_images/([^?]+)|latex\.codecogs\.com/[\w.]+\?(.+)")
_WIRIS = str.maketrans("«»¨§", '<>"&')

_KNOWN_TAGS = defs.tags | _EMBEDDED.keys() | {"mark", "wbr"}
_OPENING = re.compile(
    r"""<(?:
      (?P<other> !-- | !\[ | !doctype | \?xml | /[a-z][\w:-]*+\s*+> )
    | (?P<name> [a-z][\w:-]*+ ) (?=
        (?: \s++ (?:hidden|controls|autoplay|loop|muted|nowrap|noshade|border|reversed|alt
                   |allowfullscreen|disabled|checked|open|data-[\w-]++)\b (?!\s*=) )*+
        (?: \s*+ (?P<empty>/)? > | \s++ [a-z][\w:-]*+ \s*+ = )
      )
    )?""",
    re.VERBOSE | re.I,
)


def html_to_text(html: str | Element) -> Text:
    """Read HTML, or the content of an XHTML element."""
    if isinstance(html, str) and "<" not in html:
        return plain_text(_tidy(_collapse(unescape(html))))
    root = _parse(html) if isinstance(html, str) else html
    writer = _Writer(root)
    text = _tidy(writer.content(root, 0))
    return Text(text, writer.media or media_in(text))


def plain_text(text: str) -> Text:
    """Read text in which `<` and `&` mean themselves."""
    return Text(text.strip(), media_in(text))


def joined(parts: Iterable[Text], between: str = "\n\n") -> Text:
    parts = list(parts)
    media = next((part.media for part in parts if part.media), "")
    return Text(between.join(part.text for part in parts if part.text), media)


def _parse(html: str) -> Element:
    closed = set(re.findall(r"</([\w:-]+)", html.lower()))

    def escape(found: re.Match[str]) -> str:
        """Authors write `a<b` and `List<int>` unescaped, and a parser would take them for tags."""
        name = (found["name"] or "").lower()
        is_tag = found["other"] or found["empty"] or name in _KNOWN_TAGS or name in closed
        return found[0] if is_tag else "&lt;" + found[0][1:]

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)  # pictures are often inlined
    source = "<body>" + re.sub(r"[\0-\x08]", "", _OPENING.sub(escape, html))
    root = etree.fromstring(source.encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():
        raise SimuleeError(f"The HTML {html[:40]!r}… is nested too deeply to read. Simplify it.")
    return root


class _Writer:
    def __init__(self, root: Element) -> None:
        self.media = ""
        self.preformatted = 0
        words = "".join(root.itertext()).lower()
        self.marks = _MARKS | {
            tag: word
            for tag, word in _MARKS_IF_NAMED.items()
            if word in words and re.search(rf"\b{word}", words)
        }

    def content(self, element: Element, depth: int) -> str:
        parts = [self.words(element.text)]
        for child in element:
            parts += self.element(child, depth + 1), self.words(child.tail)
        return "".join(parts)

    def words(self, text: str | None) -> str:
        return (text or "").translate(_KEEP) if self.preformatted else _collapse(text or "")

    def element(self, element: Element, depth: int) -> str:
        if not (tag := tag_of(element)):
            return ""
        looks = _looks(element, tag)
        if tag == "script" and element.get("type", "").startswith("math/tex"):
            return _maths(element.text or "")
        if tag in _DROPPED or "hidden" in looks:
            return ""
        if depth > _MAX_DEPTH:
            return self.words("".join(element.itertext()))
        if tag == "math":
            return _maths(to_latex(element))
        if tag in _EMBEDDED:
            return self.embedded(element, tag)
        if tag == "a":
            self.media = self.media or media_at(element.get("href", ""))
        self.preformatted += "pre" in looks
        text = self.laid_out(element, tag, depth)
        self.preformatted -= "pre" in looks
        for look in sorted(looks):
            text = self.styled(text, look, element.tail or "")
        if tag in _PARAGRAPHS or tag in ("pre", "table"):
            return _PARAGRAPH + text.strip(_BREAK) + _PARAGRAPH
        return _LINE + text + _LINE if tag in _LINES else text

    def laid_out(self, element: Element, tag: str, depth: int) -> str:
        match tag:
            case "br":
                return _BREAK
            case "input":
                return BLANK if element.get("type", "text") in ("text", "number") else ""
            case "table":
                return self.table(element, depth)
            case "ol" | "ul":
                return self.listing(element, depth)
            case "q":
                return f"“{self.content(element, depth)}”"
            case "rt":
                return f"({self.content(element, depth)})"
        return self.content(element, depth)

    def styled(self, text: str, look: str, after: str) -> str:
        if not (core := text.strip(_EDGES)):
            return BLANK if look == "u" and text.count("\xa0") + text.count(" ") > 1 else text
        if look in self.marks:
            marked = f"[{self.marks[look]}: {core}]"
        elif look == "sub" or (look == "sup" and core not in ("st", "nd", "rd", "th", *"®™°")):
            bare = len(core) == 1 and not after[:1].isalnum()
            marked = ("^" if look == "sup" else "_") + (core if bare else f"{{{core}}}")
        else:
            return text
        return text.replace(core, marked, 1)

    def embedded(self, element: Element, tag: str) -> str:
        address = element.get("src") or element.get("data") or ""
        label = _collapse(element.get("alt") or element.get("title") or "").strip()
        if tag == "img" and (latex := _equation(element, address, label)):
            return _maths(latex)
        if tag == "img" and re.search("emoticon|emoji", element.get("class", "")):
            return label
        kind = _EMBEDDED[tag]
        if tag in ("object", "embed", "iframe"):
            kind = media_at(address, element.get("type", "")) or kind
        self.media = self.media or kind
        return stand_in(kind, label)

    def listing(self, element: Element, depth: int) -> str:
        style = element.get("style", "")
        kind = next((k for name, k in _LIST_STYLES.items() if name in style), element.get("type"))
        number = _whole(element.get("start"), 1)
        lines = [self.words(element.text)]
        for child in element:
            text = self.element(child, depth + 1)
            if tag_of(child) == "li" and text:
                number = _whole(child.get("value"), number)
                label = f"{list_numeral(number, kind)}. " if tag_of(element) == "ol" else "- "
                text = label + _tidy(text).replace("\n", "\n" + " " * len(label))
                text = text.translate(_KEEP)
                number += 1
            lines.append(text + self.words(child.tail))
        return _LINE + _LINE.join(lines) + _LINE

    def table(self, table: Element, depth: int) -> str:
        lines = [self.words(table.text)]
        above: dict[int, tuple[int, str]] = {}  # by column: a merged cell's last row, and its text
        rows = [
            row
            for part in table
            for row in (part if tag_of(part) in ("thead", "tbody", "tfoot") else [part])
        ]
        for number, row in enumerate(rows):
            if tag_of(row) != "tr" or "hidden" in _looks(row, "tr"):
                lines.append(self.element(row, depth + 1))
                continue
            if len(rows) == 1 and len(row) == 1:  # a frame, not a table
                return self.content(row, depth + 1)
            cells = {column: text for column, (last, text) in above.items() if last >= number}
            column = 0
            for cell in filter(tag_of, row):
                text = " ".join(_tidy(self.element(cell, depth + 2)).split())
                for copy in range(min(max(_whole(cell.get("colspan"), 1), 1), _MAX_SPAN)):
                    while column in cells:
                        column += 1
                    cells[column] = "" if copy else text
                    if column < _MAX_SPAN:  # a short label is repeated on each row that it spans
                        label = cells[column] if len(text) < 80 else ""
                        above[column] = number + _whole(cell.get("rowspan"), 1) - 1, label
            if cells:
                lines.append(f"| {' | '.join(cells.get(c, '') for c in range(max(cells) + 1))} |")
        return _LINE.join(lines)


def _looks(element: Element, tag: str) -> set[str]:
    """How an element is shown, whether its tag or its style says so."""
    looks = {_SYNONYMS.get(tag, tag)}
    if element.get("hidden") is not None or _HIDDEN_CLASS.search(element.get("class", "")):
        looks.add("hidden")
    if style := "".join(element.get("style", "").lower().split()):
        looks.update(look for look, pattern in _STYLES.items() if re.search(pattern, style))
    return looks


def _equation(image: Element, address: str, label: str) -> str:
    """The LaTeX behind a picture that an equation editor drew."""
    if latex := image.get("data-equation-content") or image.get("data-latex"):
        return latex
    if mathml := image.get("data-mathml"):
        return html_to_text(mathml.translate(_WIRIS)).text.removeprefix(r"\(").removesuffix(r"\)")
    if found := _EQUATION_ADDRESS.search(address):
        return unquote(unquote(found[1])) if found[1] else unquote(found[2])
    drawn = re.search("equation_image|texrender|/filter/tex/", image.get("class", "") + address)
    return label.removeprefix("LaTeX: ") if drawn else ""


def _maths(latex: str) -> str:
    return rf"\({_collapse(latex).strip()}\)" if latex.strip() else ""


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,6}", text) else default


def list_numeral(number: int, kind: str | None) -> str:
    numeral = str(number)
    if kind in ("a", "A") and 0 < number <= len(ascii_lowercase):
        numeral = ascii_lowercase[number - 1]
    elif kind in ("i", "I") and 0 < number < 400:
        numeral = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            numeral += letters * times
    return numeral.upper() if kind in ("A", "I") else numeral


def _collapse(text: str) -> str:
    return re.sub(r"[ \t\r\n\f]+", " ", text)


def _tidy(text: str) -> str:
    """Settle the white space. The edges of blocks that touch make one break between them."""
    text = re.sub(f"[ {_LINE}{_PARAGRAPH}{_BREAK}]+", _gap, text)
    lines = []
    for line in text.split("\n"):
        words = line.lstrip(" \xa0")
        indent = len(line) - len(words)  # editors indent code with non-breaking spaces
        words = re.sub("[ \xa0]+", " ", words).translate(_RESTORE)
        lines.append((" " * indent * (indent > 1) + words).rstrip())
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).strip("\n")


def _gap(found: re.Match[str]) -> str:
    gap = found[0]
    return "\n" * (2 if _PARAGRAPH in gap else max(gap.count(_BREAK), _LINE in gap)) or " "
