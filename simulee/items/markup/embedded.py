"""Pictures, sounds, videos and the equations that editors draw as pictures."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from lxml.etree import _Element as Element

from simulee.items.markup.spacing import collapse
from simulee.items.media import PICTURE, SOUND, VIDEO, media_at, stand_in

EMBEDDED = {
    **dict.fromkeys(["img", "svg", "canvas", "object", "embed", "applet", "iframe"], PICTURE),
    "audio": SOUND,
    "video": VIDEO,
}
_EQUATION_ADDRESS = re.compile(r"/equation_images/([^?]+)|latex\.codecogs\.com/[\w.]+\?(.+)")
_WIRIS = str.maketrans("«»¨§", '<>"&')


def embedded(element: Element, tag: str, read: Callable[[str], str]) -> tuple[str, str]:
    """Its text, and its kind of media if it has one. `read` turns HTML into text."""
    address = element.get("src") or element.get("data") or ""
    label = collapse(element.get("alt") or element.get("title") or "").strip()
    if tag == "img" and (latex := _equation(element, address, label, read)):
        return maths(latex), ""
    if tag == "img" and re.search("emoticon|emoji", element.get("class", "")):
        return label, ""
    kind = EMBEDDED[tag]
    if tag in ("object", "embed", "iframe"):
        kind = media_at(address, element.get("type", "")) or kind
    return stand_in(kind, label), kind


def _equation(image: Element, address: str, label: str, read: Callable[[str], str]) -> str:
    """The LaTeX behind a picture that an equation editor drew."""
    if latex := image.get("data-equation-content") or image.get("data-latex"):
        return latex
    if mathml := image.get("data-mathml"):
        return read(mathml.translate(_WIRIS)).removeprefix(r"\(").removesuffix(r"\)")
    if found := _EQUATION_ADDRESS.search(address):
        return unquote(unquote(found[1])) if found[1] else unquote(found[2])
    drawn = re.search("equation_image|texrender|/filter/tex/", image.get("class", "") + address)
    return label.removeprefix("LaTeX: ") if drawn else ""


def maths(latex: str) -> str:
    return rf"\({collapse(latex).strip()}\)" if latex.strip() else ""
