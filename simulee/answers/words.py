"""The words that people use in headings and in cells."""

import re
from collections.abc import Mapping
from functools import lru_cache

from simulee.answers.cells import listing
from simulee.errors import SimuleeError
from simulee.tables import column_name, half_width, parse_number
from simulee.tables.frames import Table

_PEOPLE = (
    "student examinee candidate person respondent participant subject learner pupil testtaker user"
)
_SUFFIXES = ("id", "number", "no", "code", "")
# Where a table has two names for one role, the earlier wins.
ROLES = {
    "student": [
        *(person + suffix for person in _PEOPLE.split() for suffix in _SUFFIXES),
        *"id idnumber sisid sid pid rollno rollnumber username login".split(),  # noqa: SIM905
        *"studentname name fullname email emailaddress".split(),  # noqa: SIM905
    ],
    "item": [
        *(word + s for word in ("item", "question", "problem", "task") for s in _SUFFIXES),
        *("qid", "itemname", "questionname", "questiontext"),
    ],
    "choice": (  # noqa: SIM905
        "choice response resp studentanswer studentresponse answergiven givenanswer selected "
        "selectedoption selectedanswer chosen chosenoption option answervalue answer value"
    ).split(),
    "score": (  # noqa: SIM905
        "score correct iscorrect itemscore points pointsearned mark marks credit right result "
        "outcome"
    ).split(),
    "status": ["status"],
    "key": "key answerkey correctanswer correctoption correctresponse rightanswer".split(),  # noqa: SIM905
    "max": "max maximum maxscore maxpoints maxmark maxmarks pointspossible outof".split(),  # noqa: SIM905
}
KNOWN = {*ROLES["student"], *ROLES["item"]} | {
    f"{word}_{suffix}" for word in (*_PEOPLE.split(), "item", "question") for suffix in _SUFFIXES
}

_OMITTED = {"omit", "omitted", "-", "--", "–", "—", "blank", "skipped", "no answer", "unanswered"}
_NOT_GIVEN = {"not administered", "not presented", "not given", "not shown", "absent"}
_NO_VALUE = {"na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "\\n", "."}
_UNSCORED = {"unparsed", "truncated", "failed"}  # a simulated run's statuses
_RIGHT = ("true", "right", "correct", "yes", "✓", "✔")
_WRONG = ("false", "wrong", "incorrect", "no", "✗", "✘")
_SCORES = dict.fromkeys(_RIGHT, 1.0) | dict.fromkeys(_WRONG, 0.0)


def squashed(heading: str) -> str:
    """ "Student ID", "student.id" and "StudentID" are one name."""
    return re.sub(r"[\W_]", "", column_name(heading))


def find_roles(table: Table, chosen: Mapping[str, str]) -> dict[str, int]:
    """The position of each role's column."""
    names, roles = [squashed(name) for name in table.names], {}
    for role, name in chosen.items():
        if role not in ROLES:
            raise SimuleeError(f"--column has no role {role!r}. Choose from: {', '.join(ROLES)}.")
        if name not in table.names and squashed(name) not in names:
            raise SimuleeError(
                f"{table.path} has no column {name!r} for --column {role}. "
                f"Choose from: {listing(table.names, 20)}."
            )
        exact = name in table.names
        roles[role] = table.names.index(name) if exact else names.index(squashed(name))
    if len(set(roles.values())) < len(roles):
        raise SimuleeError("--column gives one column two roles. Name a different one for each.")
    for role, synonyms in ROLES.items():
        free = (names.index(name) for name in synonyms if name in names)
        if (found := next((i for i in free if i not in roles.values()), None)) is not None:
            roles.setdefault(role, found)
    return roles


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    return " ".join(half_width(text).casefold().replace("_", " ").split())


def says_omitted(text: str) -> bool:
    return plain(text) in _OMITTED


def says_not_given(text: str) -> bool:
    return plain(text) in _NOT_GIVEN


def says_unscored(status: str) -> bool:
    return plain(status) in _UNSCORED


def is_filled(text: str) -> bool:
    """Whether a cell holds an answer or a score, and not a way of saying that there is none."""
    return bool(text) and not (
        says_omitted(text) or says_not_given(text) or plain(text) in _NO_VALUE
    )


@lru_cache(maxsize=4096)
def points(text: str) -> float | None:
    """The score that a cell gives, if it could be one."""
    try:
        return _SCORES[plain(text)] if plain(text) in _SCORES else parse_number(text)
    except ValueError:
        return None


def number_in(name: str) -> int | None:
    """The number in an item's name that is only that: "7", "Q7", "Item 07", "Response 7"."""
    found = re.fullmatch(r"(?:q|question|item|i|v|x|response|answer|no)?(\d{1,6})", squashed(name))
    return int(found[1]) if found else None
