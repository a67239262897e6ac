"""What a format's reader hands over: a question as it was written, not yet checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from simulee.items.item import Skipped, Unsupported


class Unusable(Exception):
    """Why one question is skipped."""

    def at(self, where: str) -> Skipped:
        return Skipped(where, str(self))


class CannotSit(Unusable):
    """Why a question with nothing wrong in it is skipped."""

    def at(self, where: str) -> Skipped:
        return Unsupported(where, str(self))


@dataclass(frozen=True, slots=True)
class Draft:
    where: str
    question: str
    id: str = ""
    type: str = ""  # in the bank's own words
    options: tuple[str, ...] = ()  # "" holds the place of a gap, so that keys count as written
    numbered_from: int | None = None  # where the options are labelled with numbers
    keys: tuple[str, ...] = ()
    marked: tuple[int, ...] = ()  # in place of `keys`, where the format marks the right options
    either: bool = False  # whether one of several marked options is enough
    fixed: tuple[int, ...] = ()  # the places of options that must not move
    media: str = ""  # what it shows or plays that text cannot: "a picture", "a sound", "a video"
    tolerance: str = ""
    warning: str = ""  # shown if the item is read
    extra: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Note:
    """A warning about one place. Notes with the same text are shown as one."""

    where: str
    text: str


Entry = Draft | Skipped | Note
