"""Formatting that carries meaning, written out as text. HTML and Word share it."""

import re

BLANK = "_____"

# Editors split formatted text anywhere, so control characters fence it until the whole is known.
_FENCES = {"sup": ("\x0e", "\x0f"), "sub": ("\x10", "\x11"), "overline": ("\x12", "\x13")}
SCRIPTS = tuple(_FENCES)
_FRACTION = re.compile("\x0e([^\x0e-\x13]+)\x0f ?[/⁄∕] ?\x10([^\x0e-\x13]+)\x11")
_NO_POWER = re.compile("\x0e(st|nd|rd|th|[®™°])\x0f")
_SINGLE = re.compile(r"([\x0e\x10])([^\x0e-\x13])[\x0f\x11](?![^\W_])")
_SIGNS = {"\x0e": "^", "\x10": "_"}
_WRITTEN = str.maketrans(
    {"\x0e": "^{", "\x0f": "}", "\x10": "_{", "\x11": "}", "\x12": r"\(\overline{", "\x13": r"}\)"}
)


def marks_for(text: str) -> set[str]:
    """The looks to mark. Bold, say, is mere emphasis unless the text speaks of it."""
    named = re.findall(r"\b(bold|italic|highlighted)", text.lower())
    return {"underlined", "struck out", *named}


def styled(text: str, look: str, edges: str | None = None) -> str:
    """Mark text that has a look, or fence one of `SCRIPTS` for `with_scripts` to write."""
    if not (core := text.strip(edges)):
        is_gap = text.count(" ") + text.count("\xa0") > 1 or "\t" in text
        return BLANK if look == "underlined" and is_gap else text
    start, end = _FENCES.get(look) or (f"[{look}: ", "]")
    return text.replace(core, start + core + end, 1)


def with_scripts(text: str, braces: bool = False) -> str:
    """Write fenced text as maths. With `braces`, even one character gets them."""
    for start, end in _FENCES.values():
        text = text.replace(end + start, "")
    text = _NO_POWER.sub(r"\1", _FRACTION.sub(_fraction, text))
    if not braces:
        text = _SINGLE.sub(lambda found: _SIGNS[found[1]] + found[2], text)
    return text.translate(_WRITTEN)


def _fraction(found: re.Match[str]) -> str:
    """The spaces keep one and a half from reading as 11/2."""
    text, (start, end) = found.string, found.span()
    parts = (part if part.isalnum() else f"({part})" for part in found.groups())
    before, after = (" " * c.isalnum() for c in (text[start - 1 : start], text[end : end + 1]))
    return before + "/".join(parts) + after
