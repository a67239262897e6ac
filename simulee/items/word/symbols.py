"""Fonts that keep their signs in the places of other characters."""

import re
from string import ascii_letters

UNKNOWN = "\N{REPLACEMENT CHARACTER}"
_SYMBOL = str.maketrans(
    ascii_letters + "\"$'@\\^~ñò" + "".join(map(chr, range(0xA1, 0xE6))),
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ∀∃∋≅∴⊥∼⟩∫"
    "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
)
# Word often moves such a font's characters into the private-use area, and then may not name it.
_MOVED = {0xF000 + code: chr(code).translate(_SYMBOL) for code in range(0x20, 0x100)}
_PICTORIAL = re.compile("wingdings|webdings|dingbats|mt extra", re.I)


def in_unicode(text: str, font: str) -> str:
    if _PICTORIAL.search(font):
        return re.sub(r"\S", UNKNOWN, text)
    return (text.translate(_SYMBOL) if font.lower() == "symbol" else text).translate(_MOVED)


def symbol(code: str, font: str) -> str:
    """An inserted symbol, from its hexadecimal code."""
    sign = chr(int(code, 16)) if re.fullmatch("[0-9A-Fa-f]{2,4}", code) else ""
    return in_unicode(sign, font) if sign >= " " else UNKNOWN
