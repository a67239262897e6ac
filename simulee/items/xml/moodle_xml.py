"""Moodle XML: a <quiz> of <question> elements, whose answers each earn a percentage."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from lxml.etree import _Element as Element

from simulee.items import credit
from simulee.items.credit import Key, Span, number
from simulee.items.draft import Entry, Note, Unusable
from simulee.items.graded import FULL_CREDIT
from simulee.items.kinds import unsupported_type
from simulee.items.markup import Text, html_to_text, plain_text
from simulee.items.media import PICTURE
from simulee.items.xml.safe_xml import Document, text_of

_OTHER_TYPES = {
    "matching": "matching match ddmatch randomsamatch",
    "cloze": "cloze multianswer",
    "calculated": "calculated calculatedsimple calculatedmulti formulas stack",
    "dropdown": "gapselect",
    credit.BLANKS: "gapfill",
    "drag-and-drop": "ddwtos ddimageortext ddmarker",
    "ordering": "ordering",
    credit.PATTERN: "regexp pmatch",
}
_TYPE_NAMES = {word: name for name, words in _OTHER_TYPES.items() for word in words.split()}
_WILDCARD = re.compile(r"(?<!\\)\*")
_CONTEXT = re.compile(r"^(\$\w+\$/)?(top(/|$))?")


def read(document: Document) -> Iterator[Entry]:
    category = ""
    for question in document.root.iter("question"):
        kind, name = question.get("type", "").strip().lower(), text_of(question, "name/text")
        where = document.place(question, name)
        if kind == "category":
            category = _CONTEXT.sub("", text_of(question, "category/text"))
        elif kind == "description":
            yield Note(where, credit.TEXT_ONLY)
        else:
            tags = [text_of(tag) for tag in question.iterfind("tags/tag/text")]
            extra = {"title": name, "category": category, "tags": ", ".join(tags)}
            extra["unit"] = text_of(question, "units/unit/unit_name")
            item_id = text_of(question, "idnumber")
            yield from credit.entries(where, item_id, extra, partial(_question, question, kind))


def _question(question: Element, kind: str) -> tuple[Text, Key]:
    written = question.find("questiontext")
    if written is None or not kind:
        raise Unusable("it has no type or no <questiontext>; export it again")
    markup = written.get("format", "html")
    stem = _text(written, markup)
    if text_of(question, "image"):  # as Moodle 1 attached pictures
        stem = Text(stem.text, PICTURE)
    answers = question.findall("answer")
    match kind:
        case "multichoice" | "multichoiceset" | "oumultiresponse":
            several = kind != "multichoice" or text_of(question, "single").lower() in ("false", "0")
            options = [_text(answer, markup) for answer in answers]
            return stem, credit.choice_key(options, _fractions(answers, several), several)
        case "truefalse":
            return stem, _true_false(answers)
        case "shortanswer":
            return stem, _short_answer(answers, text_of(question, "usecase") == "1")
        case "numerical":
            return stem, _numerical(answers)
        case "essay":
            key = credit.essay_key(_text(question.find("graderinfo"), markup).text)
            note = "An essay's notes for graders were taken as its reference answer"
            return stem, key._replace(notes=(note,) if key.answers else ())
    raise unsupported_type(_TYPE_NAMES.get(kind, f"{kind!r:.40}"))


def _text(holder: Element | None, inherited: str) -> Text:
    if holder is None or (element := holder.find("text")) is None:
        return Text("")
    if len(element):  # HTML that was not escaped
        return html_to_text(element)
    source = element.text or ""
    match holder.get("format", inherited):
        case "plain_text":
            return plain_text(source)
        case "markdown":
            return Text(source.strip(), html_to_text(source).media)
        case "moodle_auto_format" if not re.search(r"<(p|div|br|table|[ou]l|pre|img)\b", source):
            return html_to_text(source.replace("\n", "<br>"))
    return html_to_text(source)


def _fractions(answers: list[Element], several: bool = False) -> list[Decimal]:
    fractions = [
        number(answer.get("fraction") or "0") or 100 * number(text_of(answer, "fraction") or "0")
        for answer in answers
    ]
    if not several and 0 < max(fractions, default=0) < FULL_CREDIT:
        raise Unusable("no answer earns full credit; give the right one 100%")
    return fractions


def _true_false(answers: list[Element]) -> Key:
    words = [text_of(answer, "text").lower() for answer in answers]
    right = [fraction >= FULL_CREDIT for fraction in _fractions(answers)]
    if right.count(True) != 1 or len(answers) > 2:
        raise Unusable("a true/false question needs two answers, one of them right; mend it")
    word = words[right.index(True)]
    # Old exports translate the words, and Moodle then goes by their order.
    named = word in ("true", "false")
    true = word == "true" if named else right[0]
    credits = [Decimal(true), Decimal(not true)]
    key = credit.choice_key([Text("True"), Text("False")], credits, several=False)
    note = "Answers are not named true and false, so the first was read as true"
    return key._replace(notes=() if named else (note,))


def _short_answer(answers: list[Element], cased: bool) -> Key:
    written = list(zip((text_of(a, "text") for a in answers), _fractions(answers), strict=True))
    notes = ["The bank asks for exact capitals, and scoring does not"] * cased
    literal = []
    for answer, fraction in written:
        pieces = [piece.strip() for piece in _WILDCARD.split(answer) if piece.strip()]
        if len(pieces) == 1:
            literal.append((pieces[0].replace(r"\*", "*"), fraction))
        if fraction > 0 and _WILDCARD.search(answer):
            notes.append("Wildcards (*) in answers are not applied")
    best = max((fraction for answer, fraction in written if answer), default=0)
    if best > max((fraction for _, fraction in literal), default=0):
        raise unsupported_type(credit.PATTERN)
    key = credit.text_key(literal)
    return key._replace(notes=(*key.notes, *dict.fromkeys(notes)))


def _numerical(answers: list[Element]) -> Key:
    spans = []
    for answer, fraction in zip(answers, _fractions(answers), strict=True):
        value = text_of(answer, "text") or text_of(answer)
        if value == "*" and fraction >= FULL_CREDIT:
            raise Unusable("any number earns full credit; give the right one")
        if value != "*" and fraction > 0:
            margin = number(text_of(answer, "tolerance") or "0")
            spans.append((Span.around(number(value), margin), fraction))
    return credit.numeric_key(spans)
