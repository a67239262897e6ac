"""A paper's questions as drafts: their types, texts and keys."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from simulee.items.draft import Draft, Entry, Note, Unusable
from simulee.items.emphasis import marks_for
from simulee.items.graded import with_titles_as_ids
from simulee.items.item import ItemType
from simulee.items.keys import KeyStyle, readings_of
from simulee.items.kinds import TRUE_FALSE, declared_type
from simulee.items.lettered.lines import KEY_LOOKS, Line, Look, shown
from simulee.items.lettered.paper import questions_in
from simulee.items.lettered.question import Question
from simulee.items.lettered.remarks import take_fields, without_remark
from simulee.items.media import PICTURE

_TYPES = {"E": "essay", "S": "short answer", "F": "short answer"}  # others go by their codes
_WRITTEN = (ItemType.OPEN, ItemType.SHORT_TEXT, ItemType.NUMERIC)
_IMAGE = re.compile(r"\[ ?img ?:", re.I)
_AROUND_KEY = re.compile(r"^ANS:|\s(PTS|DIF|REF):.*")  # as test generators print it
_HOW_TO_KEY = "add a line such as ANSWER: B, or put * before the right option's letter"


def entries_in(lines: Iterable[Line]) -> Iterator[Entry]:
    return with_titles_as_ids(_entries(lines))


def _entries(lines: Iterable[Line]) -> Iterator[Entry]:
    found = questions_in(lines)
    questions = [entry for entry in found if isinstance(entry, Question)]
    for question in questions:
        if question.settings.get("type", "").upper() not in _TYPES:  # their letters are answers
            question.split_options()
    if look := _look_of_keys(questions):
        yield Note("", f"No key is written, so the {look.word} options were taken as keys")
    for entry in found:
        try:
            yield _draft(entry, look) if isinstance(entry, Question) else entry
        except Unusable as reason:
            yield reason.at(entry.where)


def _look_of_keys(questions: list[Question]) -> Look | None:
    """The formatting that shows the keys, if none is written and most questions agree on it."""
    choices = [question for question in questions if len(question.options) > 1]
    if any(q.keys or any(option.token.starred for option in q.options) for q in choices):
        return None
    picks = {look: [_standing_out(question, look) for question in choices] for look in KEY_LOOKS}
    usual = [look for look in KEY_LOOKS if 2 * sum(map(bool, picks[look])) > len(choices)]
    return usual[0] if usual and all(picks[look] == picks[usual[0]] for look in usual) else None


def _standing_out(question: Question, look: Look) -> list[str]:
    """The labels of the options that have this look, unless all do."""
    labels = [option.token.label for option in question.options if look in option.lines[0].look]
    return labels if len(labels) < len(question.options) else []


def _draft(question: Question, look: Look | None) -> Draft:
    extra = dict(question.settings)
    code = extra.pop("type", "")
    kind = declared_type(_TYPES.get(code.upper(), code))
    extra |= take_fields(question)
    marks = marks_for(" ".join(line.text for line in question.stem))
    parts = [question.stem, *(option.lines for option in question.options)]
    texts, media = zip(*(_text(lines, marks) for lines in parts), strict=True)
    draft = Draft(
        question.where,
        texts[0],
        type=str(kind or ""),
        media=next(filter(None, media), ""),
        warning=question.warning,
        extra=extra,
    )
    if not draft.question and not draft.media:
        raise Unusable("it has options or a key, but no question above them; write one")
    if question.fault:
        raise Unusable(question.fault)
    if kind in _WRITTEN or not question.options:
        return _written(draft, question, texts[1:])
    labels = [option.token.label for option in question.options]
    by_place = dict(zip(map(_place, labels), texts[1:], strict=True))
    if len(by_place) < len(labels):
        raise Unusable("two options have the same letter; reletter them, or number each question")
    options = tuple(by_place.get(place, "") for place in range(max(by_place) + 1))
    return _keyed(replace(draft, options=options), question, look)


def _place(label: str) -> int:
    return ord(label) - ord("A")


def _written(draft: Draft, question: Question, lettered: tuple[str, ...]) -> Draft:
    """A question that is answered in writing. Respondus letters its accepted answers."""
    texts = (_text([line.unstruck for line in lines])[0] for lines in question.keys)
    listed = (_AROUND_KEY.sub("", text).strip() for text in texts)
    keys = tuple(filter(None, (*lettered, *listed)))
    if not draft.type and len(keys) == 1 and keys[0].upper() in ("T", "F"):
        return replace(draft, type=TRUE_FALSE, keys=keys)
    if not draft.type and not draft.media and all(re.fullmatch("[A-Ha-h]", key) for key in keys):
        raise Unusable("it has no options; start each on its own line, from A. or A)")
    return replace(draft, keys=keys)


def _keyed(draft: Draft, question: Question, look: Look | None) -> Draft:
    starred = [option.token.label for option in question.options if option.token.starred]
    if look:
        starred = _standing_out(question, look)
        if len(starred) > 1 and draft.type != ItemType.MULTIPLE_KEYS:
            raise Unusable(f"several options are {look.word}; {_HOW_TO_KEY}")
    if look is Look.STARRED:
        draft = replace(draft, options=tuple(text.strip("* ") for text in draft.options))
    marked = tuple(sorted(map(_place, starred)))
    written = (_AROUND_KEY.sub("", lines[0].unstruck.text).strip() for lines in question.keys)
    draft = without_remark(replace(draft, keys=tuple(dict.fromkeys(filter(None, written)))))
    if len(draft.keys) > 1 and draft.type != ItemType.MULTIPLE_KEYS:
        raise Unusable(f"it is given different keys, {' and '.join(draft.keys):.60}; keep one")
    if not draft.keys:
        if marked or draft.media:
            return replace(draft, marked=marked)
        if any(_standing_out(question, each) for each in KEY_LOOKS):
            raise Unusable(f"formatting alone does not show its key clearly; {_HOW_TO_KEY}")
        raise Unusable(f"it has no key; {_HOW_TO_KEY}")
    readings = readings_of(draft)
    if marked and marked not in readings.values():
        raise Unusable(f"its star and its key {draft.keys[0]!r:.60} disagree; keep one")
    # Here a letter is always a label, even where another option's text is that letter.
    return replace(draft, marked=marked or readings.get(KeyStyle.LETTER, ()))


def _text(lines: list[Line], marks: Collection[str] = ()) -> tuple[str, str]:
    """The lines as one text, and the media in it. Respondus wraps HTML in [HTML] and [/HTML]."""
    text = shown(lines, marks).strip()
    media = [line.media for line in lines] + [PICTURE] * bool(_IMAGE.search(text))
    if "[/html]" in text.lower():
        from simulee.items.markup import html_to_text  # lxml is slow to import

        pieces = re.split(r"(?i)\[/?html\]", text)
        for place in range(1, len(pieces), 2):
            pieces[place], kind = html_to_text(pieces[place])
            media.append(kind)
        text = "".join(pieces).strip()
    return text, next(filter(None, media), "")
