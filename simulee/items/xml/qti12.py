"""QTI 1.2, as Canvas, Blackboard, Brightspace, Respondus and Common Cartridge write it."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from lxml.etree import _Element as Element

from simulee.items import credit
from simulee.items.credit import Key
from simulee.items.draft import CannotSit, Entry, Note, Unusable
from simulee.items.emphasis import BLANK
from simulee.items.kinds import unsupported_type
from simulee.items.markup import Text, html_to_text, joined, plain_text
from simulee.items.media import PICTURE, SOUND, VIDEO, media_at, stand_in
from simulee.items.xml import qti12_rules
from simulee.items.xml.safe_xml import Document, text_of

_TYPE_FIELDS = ("question_type", "cc_profile", "bbmd_questiontype", "qmd_questiontype")
# Platforms write these with the same elements as a plain choice or blank; only the name tells.
_OTHER_TYPES = {
    "matching": "matching",
    "ordering": "ordering",
    "categori": "sorting",
    "multipleblanks|blankplus|multishort": credit.BLANKS,
    "dropdown|jumbled": "dropdown",
    "calculated|arithmetic|significantfigures|formula": "calculated",
    "hotspot": "hotspot",
    "fileupload|fileresponse": "file-upload",
    "likert|opinion": "survey",
    "quizbowl": "quiz bowl",
}
_RESPONSES = ("response_lid", "response_str", "response_num", "response_xy", "response_grp")
_MEDIA = {"matimage": PICTURE, "matapplet": PICTURE, "mataudio": SOUND, "matvideo": VIDEO}
_LOOKS_LIKE_HTML = re.compile(r"</\w+>|<(br|img)\b|&#?\w+;")
_REFERENCE_ANSWERS = (".//solutionmaterial", ".//answer_key_material")
_ELSEWHERE = "A quiz draws on questions that are not here; export their bank too"


def identifiers(documents: Iterable[Document]) -> set[str]:
    """Everything that a quiz can draw on."""
    return {
        element.get(name, "")
        for document in documents
        for element in document.root.iter("item", "section", "objectbank")
        for name in ("ident", "label")
    }


def read(document: Document, present: set[str]) -> Iterator[Entry]:
    items = [(item, _metadata(item)) for item in document.root.iter("item")]
    by_id = {item.get("ident"): item for item, _ in items}
    stimuli = {fields.get("parent_stimulus_item_ident") for _, fields in items} - {None}
    passages = _Passages(by_id)
    for item, fields in items:
        title = item.get("title", "")
        where = document.place(item, title)
        kind = next(filter(None, map(fields.get, _TYPE_FIELDS)), "")
        kind = re.sub("[^a-z]", "", kind.lower())
        silent = not kind and item.find("presentation") is not None and not _responses(item)
        if silent or re.search("textonly|presentationonly|textinformation", kind):
            if item.get("ident") not in stimuli:
                yield Note(where, credit.TEXT_ONLY)
            continue
        extra = {"title": title, "category": _category(item)}
        extra |= {"topic": fields.get("qmd_topic", ""), "tags": fields.get("bbmd_keywords", "")}
        item_id = item.get("ident") or fields.get("bbmd_asi_object_id", "")
        question = partial(_question, item, kind, passages, fields)
        yield from credit.entries(where, item_id, extra, question)
    for link in document.root.iter("sourcebank_ref", "itemref", "sectionref", "bankentry_item"):
        if (link.get("linkrefid") or link.get("item_ref") or text_of(link)) not in present:
            yield Note(document.place(link), _ELSEWHERE)


class _Passages:
    """The text that several items share, each piece read once."""

    def __init__(self, items: dict[str | None, Element]) -> None:
        self._items = items
        self._texts: dict[Element, Text] = {}

    def before(self, item: Element, stimulus: str | None) -> list[Text]:
        holders = [*reversed(list(item.iterancestors("assessment", "section")))]
        if stimulus:
            if stimulus not in self._items:
                raise Unusable("its passage is not in the file; export the two together")
            holders.append(self._items[stimulus])
        for holder in holders:
            if holder not in self._texts:
                self._texts[holder] = _shown(holder)
        return [self._texts[holder] for holder in holders]


def _metadata(item: Element) -> dict[str, str]:
    fields = {field.tag: text_of(field) for field in item.iterfind("itemmetadata/*")}
    for label in item.iterfind("itemmetadata//fieldlabel"):
        fields[text_of(label)] = text_of(label.getparent(), "fieldentry")
    return fields


def _category(item: Element) -> str:
    titles = [_title(holder) for holder in item.iterancestors()]
    return "/".join(filter(None, reversed(titles)))


def _title(holder: Element) -> str:
    """Canvas names a bank in its first child. A search among all its items would be slow."""
    if holder.tag == "objectbank":
        for label in holder[0].iterfind("qtimetadatafield[fieldlabel='bank_title']"):
            return text_of(label, "fieldentry")
    return holder.get("title", "")


def _responses(item: Element) -> list[Element]:
    return list(item.iter(*_RESPONSES))


def _question(
    item: Element, kind: str, passages: _Passages, fields: dict[str, str]
) -> tuple[Text, Key]:
    for pattern, name in _OTHER_TYPES.items():
        if kind and re.search(pattern, kind):
            raise unsupported_type(name)
    key = _key(item, kind)
    shared = passages.before(item, fields.get("parent_stimulus_item_ident"))
    return joined([*shared, _shown(item)]), key


def _key(item: Element, kind: str) -> Key:
    responses = _responses(item)
    if not responses:
        raise Unusable("it has no options and no place for an answer; add them")
    response = responses[0]
    if response.tag == "response_xy" or item.find(".//render_hotspot") is not None:
        raise unsupported_type("hotspot")
    if response.get("rcardinality", "").lower() == "ordered":
        raise unsupported_type("ordering")
    labels = list(response.iter("response_label"))
    is_choice = response.tag == "response_lid" and response.find(".//render_fib") is None
    if response.tag == "response_grp" or (is_choice and len(responses) > 1):
        raise unsupported_type("matching and multi-part")
    if is_choice:
        several = response.get("rcardinality", "").lower() == "multiple"
        several |= bool(re.search("multiple(answer|response)|multiselect", kind))
        credits = qti12_rules.option_credits(item, [x.get("ident", "") for x in labels], several)
        fixed = [n for n, label in enumerate(labels) if label.get("rshuffle", "").lower() == "no"]
        return credit.choice_key(list(map(_option, labels)), credits, several, fixed)
    if len(responses) > 1 or len(labels) > 1:
        raise unsupported_type(credit.BLANKS)
    essay = re.search("essay|longanswer|shortresponse", kind)
    if essay or not (kind or qti12_rules.is_scored(item)):
        holders = [holder for path in _REFERENCE_ANSWERS for holder in item.iterfind(path)]
        return credit.essay_key(joined(map(_materials, holders)).text)
    types = {blank.get("fibtype", "").lower() for blank in response.iter("render_fib")}
    numeric = response.tag == "response_num" or "numeric" in kind
    return qti12_rules.written_key(
        item, numeric or bool(types & {"decimal", "integer", "scientific"})
    )


def _option(label: Element) -> Text:
    text = _materials(label)
    # Blackboard's either/or items hold the names of its own messages, such as "yes_no.true".
    if found := re.fullmatch(r"([a-z]+)_([a-z]+)\.(true|false)", text.text):
        return Text(found[1 if found[3] == "true" else 2].capitalize())
    return text if text.text else plain_text(text_of(label))


def _shown(holder: Element) -> Text:
    """What a student reads of an item, a section or a test, apart from the options."""
    if holder.findtext("assessmentmetadata/bbmd_assessmenttype") == "Pool":
        return Text("")  # its description is for teachers
    parts = []
    for child in holder.iterchildren("rubric", "presentation_material", "presentation"):
        if child.get("view", "all").lower() in ("all", "candidate"):
            parts.append(_materials(child))
    return joined(parts)


def _materials(holder: Element) -> Text:
    parts: list[Text] = []
    blank = False
    for element in holder.iter("material", "material_ref", "response_label"):
        if element.tag == "response_label":
            blank = next(element.iterancestors("render_fib"), None) is not None
        elif next(element.iterancestors("response_label"), holder) is holder:
            part = joined(map(_piece, element if element.tag == "material" else [element]), " ")
            part = Text(re.sub(" ?\0 ?", "\n", part.text).strip(), part.media)
            if blank and part.text:  # the sentence goes on after the blank
                part, blank = joined([*parts[-1:], Text(BLANK), part], " "), False
                del parts[-1:]
            parts.append(part)
    return joined(parts)


def _piece(element: Element) -> Text:
    tag, source, address = element.tag, element.text or "", element.get("uri", "")
    if tag in ("matref", "material_ref") or (tag == "mattext" and address and not source.strip()):
        raise CannotSit("its text is linked from elsewhere, and such links are not followed")
    if tag in _MEDIA or (tag == "matapplication" and (address or source.strip())):
        kind = _MEDIA.get(tag) or media_at(address) or PICTURE
        return Text(stand_in(kind), kind)
    if tag == "mat_extension":
        return joined(map(_piece, element))
    if tag == "matbreak":
        return Text("\0")  # XML cannot hold this character, so it can stand for a line break
    if tag not in ("mattext", "matemtext", "mat_formattedtext"):
        return Text("")
    if len(element):
        return html_to_text(element)
    written_as = (element.get("texttype") or element.get("type") or "").lower()
    if "html" in written_as or ("plain" not in written_as and _LOOKS_LIKE_HTML.search(source)):
        return html_to_text(source)
    return plain_text(source)
