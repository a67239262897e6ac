"""Users' text, made safe for a terminal."""

import sys


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def clipped(text: str, width: int = 90) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width - 3]}..."


def printable(line: str) -> str:
    """Spell out control characters, which could drive the terminal, and those it cannot show."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
