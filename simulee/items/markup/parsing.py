"""HTML as elements, and how each is shown."""

import re

from lxml import etree
from lxml.etree import _Element as Element
from lxml.html import defs

from simulee.errors import SimuleeError
from simulee.items.markup.embedded import EMBEDDED

# Copies of maths for screen readers, and KaTeX's drawing of the MathML beside it.
_HIDDEN_CLASS = re.compile(r"hidden-readable|screenreader-only|accesshide|sr-only|katex-html")
_STYLES = {
    "hidden": r"display:none|visibility:hidden",
    "pre": r"white-space:pre(;|$)",
    "sup": r"vertical-align:super",
    "sub": r"vertical-align:sub",
    "underlined": r"text-decoration[^;]{0,40}underline",
    "struck out": r"text-decoration[^;]{0,40}line-through",
    "overline": r"text-decoration[^;]{0,40}overline",
    "bold": r"font-weight:(bold|[6-9]00)",
    "italic": r"font-style:italic",
}
_TAG_LOOKS = {
    "u": "underlined", "ins": "underlined", "s": "struck out", "del": "struck out",
    "strike": "struck out", "b": "bold", "strong": "bold", "i": "italic", "em": "italic",
    "mark": "highlighted",
}  # fmt: skip
_KNOWN_TAGS = defs.tags | EMBEDDED.keys() | {"mark", "wbr"}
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


def parse(html: str) -> Element:
    closed = set(re.findall(r"</([\w:-]+)", html.lower()))

    def escape(found: re.Match[str]) -> str:
        """Authors write `a<b` and `List<int>` unescaped, and a parser would take them for tags."""
        name = (found["name"] or "").lower()
        is_tag = found["other"] or found["empty"] or name in _KNOWN_TAGS or name in closed
        return found[0] if is_tag else "&lt;" + found[0][1:]

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)  # pictures are often inlined
    source = "<body>" + re.sub(r"[\0-\x08\x0e-\x13]", "", _OPENING.sub(escape, html))
    root = etree.fromstring(source.encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():
        raise SimuleeError(f"The HTML {html[:40]!r}… is nested too deeply to read. Simplify it.")
    return root


def looks_of(element: Element, tag: str) -> set[str]:
    """How an element is shown, whether its tag or its style says so."""
    looks = {_TAG_LOOKS.get(tag, tag)}
    if element.get("hidden") is not None or _HIDDEN_CLASS.search(element.get("class", "")):
        looks.add("hidden")
    if style := "".join(element.get("style", "").lower().split()):
        looks.update(look for look, pattern in _STYLES.items() if re.search(pattern, style))
    return looks
