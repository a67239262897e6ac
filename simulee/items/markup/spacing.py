"""White space, as a browser settles it."""

import re

# While text is built, control characters stand for the white space that must not collapse.
LINE, PARAGRAPH, BREAK, _SPACE, _TAB = "\x01", "\x02", "\x03", "\x04", "\x05"
KEEP = str.maketrans({"\n": BREAK, " ": _SPACE, "\xa0": _SPACE, "\t": _TAB, "\r": ""})
_RESTORE = str.maketrans({_SPACE: " ", _TAB: "\t", "\u200b": "", "\ufeff": "", "\xad": ""})
EDGES = f" \xa0{LINE}{PARAGRAPH}{BREAK}"


def collapse(text: str) -> str:
    return re.sub(r"[ \t\r\n\f]+", " ", text)


def tidy(text: str) -> str:
    """Settle the white space. The edges of blocks that touch make one break between them."""
    text = re.sub(f"[ {LINE}{PARAGRAPH}{BREAK}]+", _gap, text)
    lines = []
    for line in text.split("\n"):
        words = line.lstrip(" \xa0")
        indent = len(line) - len(words)  # editors indent code with non-breaking spaces
        words = re.sub("[ \xa0]+", " ", words).translate(_RESTORE)
        lines.append((" " * indent * (indent > 1) + words).rstrip())
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).strip("\n")


def _gap(found: re.Match[str]) -> str:
    gap = found[0]
    return "\n" * (2 if PARAGRAPH in gap else max(gap.count(BREAK), LINE in gap)) or " "
