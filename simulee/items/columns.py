"""What the columns of a tabular bank mean."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_lowercase

from simulee.errors import SimuleeError
from simulee.items.media import PICTURE, SOUND, VIDEO, media_at
from simulee.tables import column_name

# Where a bank has two names for one role, the earlier wins and the later is an extra column.
_ROLES = {
    "question": "question stem prompt question_text item_text question_stem item_stem problem "
    "questions text item",
    "answer": "answer correct_answer answer_key key correct correct_option correct_choice "
    "right_answer correct_answers keys correct_response answer_index correct_index "
    "reference_answer model_answer answers label target solution",
    "options": "options choices answer_options answer_choices alternatives answers",
    "id": "id item_id question_id qid item",
    "type": "type question_type item_type",
    "passage": "passage",
    "tolerance": "tolerance",
}
ROLES = {
    role: [spelling for name in names.split() for spelling in (name, name.replace("_", ""))]
    for role, names in _ROLES.items()
}
_PREFIXES = ("option", "choice", "answer_option", "answer_choice", "opt", "alternative")
_FAMILIES = (*_PREFIXES, "", "answer", "ans", "response")
_OPTION = re.compile(rf"({'|'.join(_FAMILIES)})_?\(?([a-z]|\d\d?)[.)]?")
_DISTRACTOR = re.compile(r"(distractor|(wrong|incorrect)(_?answer)?)_?(\d\d?|[a-e])")
_MEDIA = re.compile(
    r"(?:(?:has|question|stem|item|(?:option|choice|answer)_?[a-z\d]?)_?)?"
    r"(image|img|picture|photo|figure|diagram|audio|sound|video|media)s?"
    r"(?:_?(?:link|url|file|filename|path|src|[a-e\d]))?"
)
_MEDIA_KINDS = {"audio": SOUND, "sound": SOUND, "video": VIDEO}
_ADDRESS = re.compile(r"://|^data:|\w\.[a-z][a-z\d]{2,3}\b", re.I)
_HINT = re.compile(r"\(s\)|(\s[-–]\s|\()(max|choose|required|optional)\b.*", re.I | re.S)

# The names that mark a header row. Bare letters are left out, since keys look the same.
KNOWN = dict.fromkeys(
    [names[0] for names in ROLES.values()]
    + [name for names in ROLES.values() for name in names]
    + [f"{p}{gap}{n}" for p in (*_PREFIXES, "answer") for gap in ("", "_") for n in "ab12"]
)


@dataclass(frozen=True)
class Layout:
    roles: dict[str, str]  # role -> column
    options: dict[str, str]  # label -> column
    distractors: tuple[str, ...]
    media: dict[str, str]  # column -> what it holds
    extra: tuple[str, ...]

    def media_in(self, fields: Mapping[str, object]) -> str:
        """What a row's media columns hold. A word, as in figure=simile, is only a label."""
        for name, kind in self.media.items():
            cell = fields[name]
            if isinstance(cell, dict | list | bytes):  # the file itself, as the Hub stores it
                if cell:
                    return kind
            elif _ADDRESS.search(text := str(cell).strip().lower()):
                return media_at(text) or kind
            elif name.startswith("has") and text in ("yes", "y", "true", "1"):
                return kind
        return ""


ColumnOptions = Mapping[str, str | int | Sequence[str | int]]
Chosen = tuple[tuple[str, tuple[str, ...]], ...]  # each role with the columns that the user gave it
LIST_ROLES = ("options", "distractors")  # the roles that may take several columns


def choose(columns: ColumnOptions) -> Chosen:
    """Check the user's column options, and spell their names as the table's will be."""
    chosen = {}
    for role, given in columns.items():
        listed = [given] if isinstance(given, str | int) else given
        names = tuple(bank_column_name(str(name)) for name in listed)
        if role not in (roles := [*ROLES, "distractors"]):
            raise SimuleeError(f"--column has no role {role!r}. Choose from: {', '.join(roles)}.")
        if not (names and all(names)) or (len(names) > 1 and role not in LIST_ROLES):
            raise SimuleeError(f"--column {role} needs one column. Write --column {role}=NAME.")
        chosen[role] = names
    for name, count in Counter(name for names in chosen.values() for name in names).items():
        if count > 1:
            raise SimuleeError(f"--column gives the column {name!r} twice. Give it one role.")
    return tuple(chosen.items())


def bank_column_name(header: str) -> str:
    """Normalise a header, less a template's hint: "Question - max 120 characters"."""
    return column_name(_HINT.sub("", header))


@lru_cache(maxsize=256)
def layout_of(names: tuple[str, ...], chosen: Chosen = ()) -> Layout:
    """What the user chose stands, and the other columns go by their names."""
    given = dict(chosen)
    taken = {name for columns in given.values() for name in columns}
    free = [name for name in names if name not in taken]
    distractors = given.pop("distractors", ())
    roles = {role: columns[0] for role, columns in given.items() if len(columns) == 1}
    for role, synonyms in ROLES.items():
        settled = role in given or (role == "options" and distractors)
        if not settled and (name := next((n for n in synonyms if n in free), None)):
            roles[role] = name
            free.remove(name)
    options: dict[str, str] = {}
    if "options" not in roles and not distractors:
        listed = {f"#{n}": name for n, name in enumerate(given.get("options", ()))}
        found = _option_columns([*listed.values()] or free)
        # Listed columns keep their own labels only where those agree with the list.
        in_order = [found[label] for label in sorted(found)] == [*listed.values()]
        options = found if not listed or (in_order and min(found) in "01a") else listed
        distractors = () if options else tuple(filter(_DISTRACTOR.fullmatch, free))
    taken = {*options.values(), *distractors}
    extra = tuple(name for name in free if name not in taken)
    shown = filter(None, map(_MEDIA.fullmatch, extra))
    media = {match[0]: _MEDIA_KINDS.get(match[1], PICTURE) for match in shown}
    return Layout(roles, options, distractors, media, extra)


def _option_columns(names: list[str]) -> dict[str, str]:
    families: defaultdict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for name in names:
        if match := _OPTION.fullmatch(name):
            families[match[1], match[2].isdigit()].setdefault(match[2], name)
    # Bare letters are options only in a run from A: `n` and `p` are statistics.
    bare = families["", False]
    end = next((i for i, c in enumerate(ascii_lowercase) if not {c, chr(ord(c) + 1)} & {*bare}), 26)
    families["", False] = {c: name for c, name in bare.items() if c in ascii_lowercase[:end]}
    ranked = (families[prefix, numbered] for prefix in _FAMILIES for numbered in (False, True))
    return next((family for family in ranked if len(family) > 1), {})


def headerless_columns(rows: list[list[str]]) -> list[str] | None:
    """Recognise MMLU's layout: perhaps an id, then question, options and the key's letter."""
    filled = [[i for i, cell in enumerate(row) if cell.strip()] for row in rows]
    spans = Counter((places[0], places[-1]) for places in filled if places)
    if not spans:
        return None
    first, last = spans.most_common(1)[0][0]
    keyed = [len(row) > last and bool(re.fullmatch(r"\s*[A-Za-z]\s*", row[last])) for row in rows]
    if last - first < 3 or not keyed[0] or sum(keyed) <= len(rows) / 2:
        return None
    has_ids = all(re.fullmatch(r"[\w.-]*\d", row[first]) for row in rows if len(row) > last)
    leading = ["id", "question"] if has_ids and last - first > 3 else ["question"]
    count = last - first - len(leading)
    if count > len(ascii_lowercase):
        return None
    return [""] * first + leading + [f"option_{c}" for c in ascii_lowercase[:count]] + ["answer"]
