"""A content package, zipped or not: QTI, Common Cartridge, a Blackboard pool or Moodle XML."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from lxml.etree import _Element as Element

from simulee.errors import SimuleeError
from simulee.items.draft import Entry, Note, Unusable
from simulee.items.formats import MANIFEST
from simulee.items.item import Skipped
from simulee.items.markup import Text, html_to_text, plain_text
from simulee.items.xml import documents, qti21, safe_xml
from simulee.items.xml.archive import Archive
from simulee.items.xml.safe_xml import Document, Malformed

_XML = (".xml", ".qti", ".dat")
_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_BLACKBOARD_FILE = "{http://www.blackboard.com/content-packaging/}file"


def read(path: Path) -> Iterator[Entry]:
    if path.name.lower() == MANIFEST:
        path = path.parent
    elif path.is_dir() and not (path / MANIFEST).is_file():
        raise SimuleeError(f"{path} is a folder with no {MANIFEST}. Name a file in it.")
    return _Package(Archive(path)).entries()


class _Package:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.problems: list[Entry] = []
        self.passages: dict[str, Text] = {}

    def entries(self) -> Iterator[Entry]:
        names = self.archive.names
        listed = dict.fromkeys(
            name
            for manifest in names
            if PurePosixPath(manifest).name.lower() == MANIFEST
            for name in self.listed_in(manifest)
        )
        banks = []
        for name in dict.fromkeys([*listed, *names]):
            if name.lower().endswith((".zip", ".imscc")):
                self.problems.append(Note(name, "A zip within the package was not opened"))
            elif name.lower().endswith(_XML) and PurePosixPath(name).name.lower() != MANIFEST:
                document = self.parse(name)
                if document and documents.holds_questions(document):
                    banks.append(document)
                    if listed and name not in listed:
                        note = "Questions were read from a file that the manifest does not name"
                        self.problems.append(Note(name, note))
        if not banks and not any(isinstance(problem, Skipped) for problem in self.problems):
            raise SimuleeError(
                f"{self.archive.path} holds no Moodle XML or QTI questions. "
                "If the bank is another file within it, unzip it and name that file."
            )
        yield from documents.read(banks, self.archive.find, self.passage)
        yield from self.problems

    def listed_in(self, manifest: str) -> Iterator[str]:
        if not (document := self.parse(manifest)):
            return
        for resource in document.root.iter("resource"):
            for address in dict.fromkeys(_addresses(resource)):
                if name := self.archive.find(address, manifest):
                    yield name
                elif address.lower().endswith(_XML):
                    reason = f"it names {address!r:.80}, which the package lacks; export it again"
                    self.problems.append(Skipped(document.place(resource), reason))
                elif "://" not in address:
                    note = "The manifest names a file that the package lacks"
                    self.problems.append(Note(address[:80], note))

    def parse(self, name: str) -> Document | None:
        data = self.archive.read(name)
        try:
            return Document(name, self.root(name, data))
        except Malformed as error:
            if data.startswith(b"<") or not name.lower().endswith(".dat"):
                self.problems.append(Skipped(f"{name}, line {error.line}", error.reason))
            return None

    def root(self, name: str, data: bytes) -> Element:
        return qti21.with_version_2_names(safe_xml.parse(data, f"{self.archive.path}, {name}"))

    def passage(self, address: str, beside: str) -> Text:
        if not (name := self.archive.find(address, beside)):
            raise Unusable(f"its passage {address!r:.80} is not in the package; export it again")
        if name not in self.passages:
            data = self.archive.read(name)
            try:
                if name.lower().endswith(".xml"):
                    text = qti21.shown(self.root(name, data), name, _passage_within_passage)
                else:
                    convert = plain_text if name.lower().endswith(".txt") else html_to_text
                    text = convert(data.decode("utf-8-sig"))
            except (Malformed, UnicodeDecodeError):
                raise Unusable(f"its passage {name} is malformed or not UTF-8; mend it") from None
            self.passages[name] = text
        return self.passages[name]


def _addresses(resource: Element) -> Iterator[str]:
    if address := resource.get(_BLACKBOARD_FILE):  # its base and files are only attachments
        yield address
        return
    holders = [*reversed(list(resource.iterancestors())), resource]
    base = "".join(f"{held.rstrip('/')}/" for holder in holders if (held := holder.get(_BASE)))
    for element in (resource, *resource.iterchildren("file")):
        if address := element.get("href"):
            yield base + address


def _passage_within_passage(address: str, beside: str) -> Text:
    raise Unusable(f"its passage {beside} draws on another file, {address!r:.80}; join the two")
