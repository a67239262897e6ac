"""QTI 2.x and 3.0: an item a file, and tests that put the files in order."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from lxml.etree import _Element as Element

from simulee.items import credit
from simulee.items.credit import Key
from simulee.items.draft import Entry, Note
from simulee.items.emphasis import BLANK
from simulee.items.kinds import unsupported_type
from simulee.items.markup import Text, html_to_text, joined
from simulee.items.xml import qti21_rules
from simulee.items.xml.safe_xml import Document

# Gives the passage at an address that is written in the named file.
Fetch = Callable[[str, str], Text]

_OTHER_TYPES = {
    "matching": "match associate graphicAssociate",
    "ordering": "order graphicOrder",
    "drag-and-drop": "gapMatch graphicGapMatch positionObject",
    "dropdown": "inlineChoice",
    "hotspot": "hotspot selectPoint",
    "select-the-text": "hottext",
    "slider": "slider",
    "drawing": "drawing",
    "file-upload": "upload",
}
_TYPE_NAMES = {
    f"{word}Interaction": name for name, words in _OTHER_TYPES.items() for word in words.split()
}
_NOT_ANSWERED = ("mediaInteraction", "endAttemptInteraction")
_UNSEEN = ("feedbackBlock", "feedbackInline", "catalogInfo", "stylesheet")


def with_version_2_names(root: Element) -> Element:
    """Version 3 writes simpleChoice as qti-simple-choice, and baseType as base-type."""
    if root.tag.startswith("qti-"):
        for element in root.iter():
            if element.tag.startswith("qti-"):
                element.tag = _camel_case(element.tag.removeprefix("qti-"))
                for name, value in element.items():
                    if not name.startswith("{"):
                        element.set(_camel_case(name), value)
    return root


def read(
    document: Document, fetch: Fetch, shared: Callable[[], Sequence[Text]] = list, section: str = ""
) -> Iterator[Entry]:
    """Read one item. `shared` gives what its test shows before it."""
    item = document.root
    where = document.place(item, title := item.get("title", ""))
    interactions = [
        element
        for element in item.iterfind("itemBody//*")
        if element.tag.endswith("Interaction") and element.tag not in _NOT_ANSWERED
    ]
    if not interactions:
        yield Note(where, credit.TEXT_ONLY)
        return
    extra = {"title": title, "category": section}
    question = partial(_question, document, interactions, fetch, shared)
    yield from credit.entries(where, item.get("identifier", ""), extra, question)


def shown(element: Element, file: str, fetch: Fetch) -> Text:
    """What a student reads of an element, with any passages that it draws from other files."""
    fetched = []
    for child in list(element.iter(*_UNSEEN, "rubricBlock", "include", "object", "prompt")):
        address = child.get("href") or child.get("data") or ""
        if child.tag in _UNSEEN or "candidate" not in child.get("view", "candidate"):
            _replace(child, "span", "")
        elif child.tag in ("rubricBlock", "prompt"):
            child.tag = "p"
        elif child.tag == "include" or re.search("^text/|xhtml", child.get("type", "")):
            fetched.append(fetch(address, file))
            _replace(child, "pre", fetched[-1].text)
    text = html_to_text(element)
    return Text(text.text, joined([text, *fetched]).media)


def _question(
    document: Document,
    interactions: list[Element],
    fetch: Fetch,
    shared: Callable[[], Sequence[Text]],
) -> tuple[Text, Key]:
    name, item = document
    _check_type(item, [interaction.tag for interaction in interactions])
    interaction, body = interactions[0], item.find("itemBody")
    if interaction.tag == "choiceInteraction":
        choices = interaction.findall(".//simpleChoice")
        ids = [choice.get("identifier", "").strip() for choice in choices]
        credits, several = qti21_rules.option_credits(item, interaction, ids)
        fixed = [n for n, choice in enumerate(choices) if choice.get("fixed") in ("true", "1")]
        key = credit.choice_key([shown(c, name, fetch) for c in choices], credits, several, fixed)
        for choice in choices:
            _replace(choice, "span", "")
    elif interaction.tag == "textEntryInteraction":
        key = qti21_rules.written_key(item, interaction)
        _replace(interaction, "span", BLANK)
    else:
        key = qti21_rules.extended_key(item, interaction)
    stimuli = [fetch(link.get("href", ""), name) for link in item.iter("assessmentStimulusRef")]
    return joined([*shared(), *stimuli, shown(body, name, fetch)]), key


def _check_type(item: Element, tags: list[str]) -> None:
    if (
        item.find("templateProcessing/*") is not None
        or item.find("templateDeclaration") is not None
    ):
        raise unsupported_type("calculated")
    if item.get("adaptive") in ("true", "1"):
        raise unsupported_type("adaptive")
    for tag in tags:
        if tag not in ("choiceInteraction", "textEntryInteraction", "extendedTextInteraction"):
            raise unsupported_type(_TYPE_NAMES.get(tag, "custom"))
    if len(tags) > 1:
        blanks = set(tags) == {"textEntryInteraction"}
        raise unsupported_type(credit.BLANKS if blanks else "multi-part")


def _replace(element: Element, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, re.sub(r"[\0-\x08\x0b-\x1f\ufffe\uffff]", "", text)


def _camel_case(name: str) -> str:
    return re.sub("-([a-z])", lambda found: found[1].upper(), name)
