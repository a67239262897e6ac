"""XML from strangers: no entity is expanded, no DTD is loaded and nothing is fetched."""

from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from simulee.errors import SimuleeError

MAX_DEPTH = 100
MAX_TAGS = 20_000_000  # each takes far more memory as a node than as text

_TOO_DEEP = etree.XPath("/*" * (MAX_DEPTH + 1))


class Malformed(SimuleeError):
    """A file that is not XML. In a package, the other files can still be read."""

    def __init__(self, label: str, line: int, fault: str) -> None:
        self.line, self.reason = line, f"the XML is malformed ({fault}); mend or export it again"
        super().__init__(f"{label}, line {line}: {self.reason}.")


class Document(NamedTuple):
    name: str  # within its package; a loose file has none
    root: Element

    def place(self, element: Element, title: str = "") -> str:
        title = " ".join(title.split())[:60]
        place = f"line {element.sourceline}" + (title and f" ({title})")
        return f"{self.name}, {place}" if self.name else place


def parse(data: bytes, label: str) -> Element:
    """The root element, with namespaces taken off: exporters disagree about them."""
    check_tags(data.count(b"<"), label)
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        huge_tree=True,  # Moodle writes a whole video as one text node
        remove_comments=True,
        remove_pis=True,
    )
    too_deep = f"{label} nests XML more than {MAX_DEPTH} deep. Simplify it."
    entities = f"{label} uses XML entities, which are not expanded. Write their text in place."
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        fault = error.msg.rpartition(", line ")[0].strip() or error.msg
        if "amplification" in fault:
            raise SimuleeError(entities) from None
        if "Excessive depth" in fault:
            raise SimuleeError(too_deep) from None
        raise Malformed(label, error.lineno or 1, fault[:200]) from None
    dtd = root.getroottree().docinfo.internalDTD
    declared = dtd is not None and any(entity.orig for entity in dtd.iterentities())
    if declared or next(root.iter(etree.Entity), None) is not None:
        raise SimuleeError(entities)
    if _TOO_DEEP(root):
        raise SimuleeError(too_deep)
    for element in root.iter():
        if (tag := element.tag)[0] == "{":
            element.tag = tag.rpartition("}")[2]
    return root


def check_tags(count: int, label: str) -> None:
    if count > MAX_TAGS:
        raise SimuleeError(f"{label} holds more than {MAX_TAGS:,} XML tags. Split it up.")


def text_of(element: Element, path: str = ".") -> str:
    return (element.findtext(path) or "").strip()
