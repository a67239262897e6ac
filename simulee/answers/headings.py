"""Which of a wide table's columns are items, and which one names the students.

Each function takes the columns' headings as `names`, their distinct cells as `values`, and as
`named` the headings that a bank or a key has.
"""

import re
from collections.abc import Collection

from simulee.answers.words import ROLES, is_filled, points, squashed

_NOT_AN_ITEM = re.compile(
    "|".join(ROLES["student"])
    + r"|(first|last|given|family|sur|middle|fore)name|class|section|group|school|teacher|cohort"
    r"|institution|department|gender|sex|age|year|form|version|booklet|attempt|state|status|weight"
    r"|(is)?(fe)?male|treat(ment|ed)|control|condition|ell|eal|iep|sen|frl|fsm|consent|pass(ed)?"
    r"|timestamp|date|time|(start|end|completion)(time|date)|started(on)?|completed|submitted"
    r"|timetaken|duration|ipaddress|comments?|notes?|rank|theta|ability|n(in)?correct|unnamed\d+"
    r"|indexlevel\d+|(total|sum|raw|final|overall)?(total|sum|score|points|marks?|grade)"
    r"|percent(age)?(correct|score)?|(total|score|grade|points)\d{2,}"
    r"|\w{0,10}total(\d+|score|points|marks)?|"
)


def other_columns(names: list[str], named: Collection[str]) -> set[int]:
    return {i for i, n in enumerate(names) if n not in named and _NOT_AN_ITEM.fullmatch(bare(n))}


def bare(heading: str) -> str:
    """Moodle heads its total "Grade/10.00"."""
    if heading.endswith(")"):
        return squashed(heading.partition("(")[0])
    return squashed(re.sub(r"/[\d.,]+$", "", heading))


def shape(name: str) -> str:
    return re.sub(r"\d+", "0", squashed(name))


def is_matrix(names: list[str], values: list[set[str]], height: int) -> bool:
    """Among nothing but 0, 1 and NA, even a column named "total" is an item."""
    ids = squashed(names[0]) in ROLES["student"] and len(values[0] - {"NA", ""}) == height
    return all(names) and not ids and all(texts <= {"0", "1", "NA", ""} for texts in values)


def student_column(
    names: list[str], values: list[set[str]], others: set[int], named: Collection[str], height: int
) -> int | None:
    filled = [i for i, texts in enumerate(values) if any(texts)]
    headed = {squashed(names[i]): i for i in reversed(filled) if i in others}
    if found := [headed[name] for name in ROLES["student"] if name in headed]:
        return next((i for i in found if "" not in values[i]), found[0])
    if not filled or (name := names[first := filled[0]]) in named:
        return None
    if re.fullmatch(r"(unnamed\d+)?", squashed(name)):
        return first
    # Under a heading that we do not know, ids are told by how few of them repeat.
    alone = sum(shape(other) == shape(name) for other in names) == 1
    unlike = values[first] - set().union(*values[first + 1 :])
    return first if first not in others and alone and len(unlike) > max(height / 2, 2) else None


def item_columns(
    free: list[int],
    names: list[str],
    values: list[set[str]],
    named: Collection[str],
    keyed: Collection[int],
) -> list[int]:
    if named:  # and their like, so that an item which the bank lacks is reported as one
        shapes = {shape(name) for name in named}
        return [i for i in free if names[i] in named or shape(names[i]) in shapes]
    # Moodle puts "Question 1" and "Right answer 1" beside "Response 1".
    if responses := [i for i in free if shape(names[i]) == "response0"]:
        return responses
    numbered = {i for i in free if re.search(r"\d", names[i])}
    if len(numbered) > max(len(free) / 2, 1):
        return [i for i in free if i in numbered or (i in keyed and are_small(values[i]))]
    return [i for i in free if (i in keyed if keyed else are_small(values[i]))] or free


def are_small(values: set[str]) -> bool:
    """Scores and choices are; names and minutes are not."""
    filled = list(filter(is_filled, values))
    single = sum(len(text) == 1 for text in filled)
    return not filled or single > len(filled) / 2 or any(points(text) in (0, 1) for text in filled)
