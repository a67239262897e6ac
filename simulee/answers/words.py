"""The words that people use in headings and in cells."""

import re
from collections.abc import Mapping
from functools import lru_cache

from simulee.answers.cells import listing
from simulee.errors import SimuleeError
from simulee.tables import column_name, half_width, parse_number
from simulee.tables.frames import Table

_PEOPLE = "student examinee candidate person respondent participant subject learner pupil user"


def _with_ids(words: str) -> str:
    suffixes = ("_id", "_number", "_no", "_code", "")
    return " ".join(word + suffix for word in words.split() for suffix in suffixes)


# Where a table has two names for one role, the earlier wins.
_ROLES = {
    "student": f"{_with_ids(_PEOPLE)} test_taker id id_number sis_id sid pid roll_no roll_number "
    "username login email email_address student_name name full_name",
    "item": f"{_with_ids('item question problem task')} qid item_name question_name question_text",
    "choice": "choice response resp student_answer student_response answer_given given_answer "
    "selected selected_option selected_answer chosen chosen_option option answer value",
    "score": "score correct is_correct item_score points points_earned mark marks credit right "
    "result outcome",
    "status": "status",
    "key": "key answer_key correct_answer correct_option correct_response right_answer",
    "max": "max maximum max_score max_points max_mark max_marks points_possible out_of",
}
ROLES = {role: names.replace("_", "").split() for role, names in _ROLES.items()}
# The names that mark a header row. The others' turn up in cells too.
KNOWN = {name for role in ("student", "item") for name in (*ROLES[role], *_ROLES[role].split())}

_OMITTED = {"omit", "omitted", "-", "--", "–", "—", "blank", "skipped", "no answer", "unanswered"}
_NOT_GIVEN = {"not administered", "not presented", "not given", "not shown", "absent"}
_NO_VALUE = {"na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "\\n", "."}
_UNSCORED = {"unparsed", "truncated", "failed"}  # a simulated run's statuses
_SUMMARY = re.compile(
    r"(overall|group|class|grand|item|question)?"
    r"(average|avg|mean|median|totals?|sum|st(an)?d(ard)?dev(iation)?|stdev|pvalues?|difficulty"
    r"|facility|discrimination|percent(age)?|(percent(age)?|pct|proportion|number|total|n)?correct)"
    r"(score|mark|index)?"
)
_RIGHT = ("true", "right", "correct", "yes", "✓", "✔")
_WRONG = ("false", "wrong", "incorrect", "no", "✗", "✘")
_SCORES = dict.fromkeys(_RIGHT, 1.0) | dict.fromkeys(_WRONG, 0.0)


def squashed(heading: str) -> str:
    """One name for "Student ID", "student.id" and "StudentID"."""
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


def says_summary(label: str) -> bool:
    return bool(_SUMMARY.fullmatch(squashed(label)))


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
