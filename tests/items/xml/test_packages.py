import struct
import zipfile

import pytest

from simulee.errors import SimuleeError
from simulee.items import read_bank
from simulee.items.xml import archive, safe_xml
from tests.items.xml import writers as w

MOODLE = w.moodle(w.moodle_question("shortanswer", [("é", 100)]))


def item(name, before="", more=""):
    return w.qti21(before + w.choices(text=f"{name}?"), ["o0"], ident=name, more=more)


def ids(bank):
    return [item.id for item in bank]


def test_the_manifest_gives_the_order_and_what_it_lacks_is_reported(bank_of):
    bank = bank_of(
        {
            "top/a.xml": item("a"),
            "top/B b.xml": item("b"),
            "top/bad.xml": "<a>\n<b></a>",
            "top/stray.xml": item("c"),
            "top/imsmanifest.xml": w.manifest("b%20b.xml", "a.xml", "gone.xml", "gone.png"),
            "__MACOSX/top/._a.xml": "\0",
        }
    )
    assert ids(bank) == ["b", "a", "c"]
    assert [s.where for s in bank.skipped] == ["top/imsmanifest.xml, line 1", "top/bad.xml, line 2"]
    assert [warning.split(": ")[1] for warning in bank.warnings] == ["gone.png.", "top/stray.xml."]


def test_without_a_manifest(bank_of):
    bank = bank_of({"q10.xml": item("ten"), "q2.xml": item("two"), "z.xml": MOODLE})
    assert (ids(bank)[:2], len(bank), bank.warnings) == (["two", "ten"], 3, ())


def test_a_test_gives_the_order_and_passages(bank_of):
    bank = bank_of(
        {
            "imsmanifest.xml": w.manifest("a.xml", "b.xml", "c.xml", "tests/t.xml"),
            "tests/t.xml": """<assessmentTest><testPart><assessmentSection title="Poems">
                <rubricBlock view="candidate"><p>A poem</p></rubricBlock>
                <assessmentItemRef href="../c.xml"/><assessmentItemRef href="../b.xml"/>
                </assessmentSection><assessmentItemRef href="../a.xml"/>
                <assessmentItemRef href="../b.xml"/><assessmentItemRef href="gone.xml"/>
                </testPart></assessmentTest>""",
            "a.xml": item("a", more='<assessmentStimulusRef href="s.xml"/>'),
            "b.xml": item("b", '<object type="text/html" data="p.html"/>'),
            "c.xml": item("c"),
            "s.xml": "<assessmentStimulus><stimulusBody>A map</stimulusBody></assessmentStimulus>",
            "p.html": "<html><head><title>T</title></head><body>A<br>story</body></html>",
        }
    )
    assert [i.question for i in bank] == ["A poem\n\nc?", "A poem\n\nA\nstory\n\nb?", "A map\n\na?"]
    assert bank.items[0].extra == {"category": "Poems"}
    assert ["gone.xml" in skipped.reason for skipped in bank.skipped] == [True]


def test_sections_that_name_each_other(bank_of):
    section = '<assessmentSection><assessmentSectionRef href="s.xml"/>{}</assessmentSection>'
    files = {"s.xml": section.format('<assessmentItemRef href="a.xml"/>'), "a.xml": item("a")}
    assert ids(bank_of(files)) == ["a"]


def test_a_cartridge_s_second_copy_is_read_once_but_a_reused_id_is_not_a_copy(bank_of):
    def quiz(text):
        return w.qti12(w.qti12_item(w.lid(), w.rule(w.compare("o0")), text=text))

    files = {"a.xml": quiz("One?"), "a.xml.qti": quiz("One?"), "b.xml": quiz("Two?")}
    bank = bank_of(files | {"meta.xml": "<quiz><title/></quiz>"}, "course.imscc")
    assert [item.question for item in bank] == ["One?", "Two?"]
    assert "read once" in bank.warnings[0]


def test_a_blackboard_pool(bank_of):
    pool = w.qti12(w.qti12_item(w.lid(["yes_no.true", "yes_no.false"]), w.rule(w.compare("o1"))))
    pool = pool.replace('<mattext texttype="text/html">', "<mat_extension><mat_formattedtext>")
    pool = pool.replace("</mattext>", "</mat_formattedtext></mat_extension>")
    manifest = (
        '<manifest xmlns:bb="http://www.blackboard.com/content-packaging/"><resources>'
        '<resource bb:file="res1.dat" xml:base="res1"/></resources></manifest>'
    )
    bank = bank_of({"imsmanifest.xml": manifest, "res1.dat": pool, "other.dat": "\0\1"})
    assert [(item.options, item.keys) for item in bank] == [(("Yes", "No"), ("B",))]
    assert (bank.skipped, bank.warnings) == ((), ())


def test_nothing_outside_a_folder_is_read(tmp_path):
    outside, folder = tmp_path / "outside.xml", tmp_path / "package"
    outside.write_text(item("outside"))
    folder.mkdir()
    (folder / "a.xml").write_text(item("a"))
    (folder / "link.xml").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    names = ["a.xml", "../outside.xml", str(outside), "link.xml", "up/outside.xml"]
    (folder / "imsmanifest.xml").write_text(w.manifest(*names))
    for path in (folder, folder / "imsmanifest.xml"):
        bank = read_bank(path)
        assert (ids(bank), len(bank.skipped)) == (["a"], 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings(bank_of, encoding):
    declared = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    assert bank_of((declared + MOODLE).encode(encoding)).items[0].keys == ("é",)


def test_neither_a_dtd_nor_an_entity_is_loaded(bank_of, tmp_path):
    (tmp_path / "other").write_text("<not a DTD")
    address = (tmp_path / "other").as_uri()
    assert len(bank_of(f'<!DOCTYPE quiz SYSTEM "{address}">{MOODLE}')) == 1
    with pytest.raises(SimuleeError, match="entities"):
        bank_of(f'<!DOCTYPE quiz [<!ENTITY e SYSTEM "{address}">]>' + MOODLE.replace("é", "&e;"))


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (f'<!DOCTYPE q [<!ENTITY e0 "ha">{LAUGHS}]><quiz a="&e9;">&e9;</quiz>', None, "entities"),
        ('<!DOCTYPE q [<!ENTITY e "ha">]><quiz a="&e;"/>', None, "entities"),
        ("<a>" * 101 + "</a>" * 101, None, "more than 100 deep"),
        ("<a>" * 100_000, None, "more than 100 deep"),
        ("<quiz>\n\n<question>&nbsp;</question></quiz>", None, "line 3: the XML is malformed"),
        ("", None, "line 1: the XML is malformed"),
        ("<html/>", None, "neither Moodle XML nor QTI"),
        ("<quiz/>", None, "no items"),
        ("text", "bank.zip", "not a zip"),
        ({"bank.csv": "a,b"}, None, "holds no Moodle XML or QTI"),
        (w.zipped({"a.xml": MOODLE}, zipfile.ZIP_BZIP2), "bank.zip", "unusual compression"),
    ],
    ids=range(11),
)
def test_refusals(bank_of, content, name, message):
    with pytest.raises(SimuleeError, match=message):
        bank_of(content, name)


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (archive, "MAX_BYTES", 2 * len(MOODLE), "once unzipped"),
        (archive, "MAX_FILES", 2, "more than 2 files"),
        (safe_xml, "MAX_TAGS", 2 * MOODLE.count("<"), "XML tags"),
    ],
)
def test_limits_hold_for_the_whole_package(bank_of, monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(SimuleeError, match=message):
        bank_of({f"{number}.xml": MOODLE for number in range(3)})


def test_a_zip_that_understates_its_size(bank_of):
    data = w.zipped({"a.xml": " " * 1_000_000})
    with pytest.raises(SimuleeError, match="damaged"):
        bank_of(data.replace(struct.pack("<I", 1_000_000), struct.pack("<I", 10)), "bank.zip")
