"""QTI 2 tests: the order of their items, and the text that a section shows with each."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from lxml.etree import _Element as Element

from simulee.items.draft import Entry
from simulee.items.item import Skipped
from simulee.items.markup import Text
from simulee.items.xml import qti21
from simulee.items.xml.safe_xml import Document

# Gives the name of the file at an address that is written in the named file.
Find = Callable[[str, str], str | None]

_LINKS = ("assessmentItemRef", "assessmentSectionRef")


class _Context(NamedTuple):
    rubrics: tuple[tuple[Element, str], ...] = ()  # each with the name of its file
    section: str = ""


def linked(document: Document, find: Find) -> set[str | None]:
    return {find(link.get("href", ""), document.name) for link in document.root.iter(*_LINKS)}


def read(
    test: Document,
    documents: Mapping[str, Document],
    find: Find,
    fetch: qti21.Fetch,
    done: set[str],
) -> Iterator[Entry]:
    """Read the test's items, and add their files to `done`: one in two tests is read once."""
    rubric_text = cache(partial(qti21.shown, fetch=fetch))

    def texts(context: _Context) -> list[Text]:
        return [rubric_text(rubric, file) for rubric, file in context.rubrics]

    done.add(test.name)
    stack = [(test, test.root, _Context())]
    while stack:
        document, element, context = stack.pop()
        if element.tag == "assessmentItem":
            yield from qti21.read(document, fetch, partial(texts, context), context.section)
        elif element.tag in _LINKS:
            address = element.get("href", "")
            name = find(address, document.name)
            if name is None or name not in documents:
                reason = f"the test names {address!r:.80}, which is missing or unreadable"
                yield Skipped(document.place(element), reason)
            elif name not in done:
                done.add(name)
                stack.append((documents[name], documents[name].root, context))
        else:
            rubrics = [(rubric, document.name) for rubric in element.iterchildren("rubricBlock")]
            context = _Context((*context.rubrics, *rubrics), element.get("title", context.section))
            children = element.iterchildren("testPart", "assessmentSection", *_LINKS, reversed=True)
            stack += [(document, child, context) for child in children]
