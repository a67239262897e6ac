"""The questions in a set of XML files, each read as its root element says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from simulee.items.draft import Draft, Entry, Note
from simulee.items.graded import with_titles_as_ids
from simulee.items.xml import moodle_xml, qti12, qti21, qti21_tests
from simulee.items.xml.safe_xml import Document

TESTS = ("assessmentTest", "assessmentSection")


def holds_questions(document: Document) -> bool:
    root = document.root
    if root.tag == "quiz":  # Canvas keeps a quiz's settings under the same name
        return root.find("question") is not None
    return root.tag in ("questestinterop", "assessmentItem", *TESTS)


def read(
    documents: Sequence[Document], find: qti21_tests.Find, fetch: qti21.Fetch
) -> Iterator[Entry]:
    by_name = {d.name: d for d in documents if d.root.tag in ("assessmentItem", *TESTS)}
    in_tests = {n for d in documents if d.root.tag in TESTS for n in qti21_tests.linked(d, find)}
    present = qti12.identifiers(documents)
    done: set[str] = set()
    files = []
    for document in documents:
        if document.root.tag == "quiz":
            files.append(list(moodle_xml.read(document)))
        elif document.root.tag == "questestinterop":
            files.append(list(qti12.read(document, present)))
        elif document.name not in in_tests:
            files.append(list(qti21_tests.read(document, by_name, find, fetch, done)))
    for document in by_name.values():
        if document.name not in done:  # tests that name each other
            files.append(list(qti21_tests.read(document, by_name, find, fetch, done)))
    return with_titles_as_ids(_with_unique_ids(list(_without_copies(files))))


def _without_copies(files: list[list[Entry]]) -> Iterator[Entry]:
    """A course export holds the same quiz twice, once for other platforms and once for its own."""
    first: dict[tuple[object, ...], int] = {}
    for number, entries in enumerate(files):
        for entry in entries:
            if isinstance(entry, Draft) and entry.id:
                content = (entry.id, entry.question, entry.options, entry.marked, entry.keys)
                if first.setdefault(content, number) != number:
                    yield Note(entry.where, "An item that is also in an earlier file is read once")
                    continue
            yield entry


def _with_unique_ids(entries: list[Entry]) -> Iterator[Entry]:
    """A repeated id is only a name, so its items go by their titles or content."""
    counts = Counter(entry.id for entry in entries if isinstance(entry, Draft))
    for entry in entries:
        if isinstance(entry, Draft) and entry.id and counts[entry.id] > 1:
            entry = replace(entry, id="", extra={**entry.extra, "source_id": entry.id})
        yield entry
