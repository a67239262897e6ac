import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from simulee.errors import SimuleeError
from simulee.items import Unsupported, read_bank

LEVELS = "".join(
    f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
    f'<w:lvlText w:val="%{n + 1}."/></w:lvl>'
    for n, kind in enumerate(["decimal", "lowerLetter"])
)
RESTART = '<w:lvlOverride w:ilvl="1"><w:startOverride w:val="1"/></w:lvlOverride>'
NUMBERING = [
    f'<w:abstractNum w:abstractNumId="90">{LEVELS}</w:abstractNum>',
    '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>',
    f'<w:num w:numId="91"><w:abstractNumId w:val="90"/>{RESTART}</w:num>',
]


def r(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*runs, level=None, listing=90, mark=""):
    number = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{listing}"/></w:numPr>'
    content = "".join(run if run.startswith("<") else r(run) for run in runs)
    return f"<w:p><w:pPr>{number * (level is not None)}<w:rPr>{mark}</w:rPr></w:pPr>{content}</w:p>"


def table(*rows):
    cells = ("".join(f"<w:tc>{p(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


OPTIONS = [p("a. x"), p("*b. y")]


@pytest.fixture
def read(tmp_path):
    def elements(parts):
        return list(parse_xml(f"<w:body {nsdecls('w', 'm')}>{''.join(parts)}</w:body>"))

    def read(*blocks, **options):
        document = docx.Document()
        document.element.body[:0] = elements(blocks)
        document.part.numbering_part.element.extend(elements(NUMBERING))
        document.save(tmp_path / "bank.docx")
        return read_bank(tmp_path / "bank.docx", **options)

    return read


@pytest.mark.parametrize(
    "blocks",
    [
        [p("Quiz"), p("Which?"), p("A) x"), p(), p("B) y"), p("ANSWER: B")],
        [p("1.\xa0Which?", "<w:r><w:br/></w:r>", "a. x", "<w:r><w:br/></w:r>", "*b. y")],
        [p("Which?", level=0), p("x", level=1), p("*y", level=1)],
        [p("Which?", level=0), p("x", level=1), p("y", level=1), p("Answers:"), table("1B")],
        [table(["1.", "Which?"]), table(["a.", "x", "b.", "y"]), p("ANS: B")],
        [p("1. Which?"), table(["a. x", "b. y"]), p("Ans: ", r("A", "<w:strike/>"), " B")],
        [table(["1.", "Which?"], ["", "a. x"], ["", r("b. y", "<w:i/>")]), p("Ans: B")],
        [f"<w:sdt><w:sdtContent>{p('1. Which?')}</w:sdtContent></w:sdt>", *OPTIONS],
        [p("1. Which?", r(" It is y.", "<w:vanish/>")), *OPTIONS],
    ],
)
def test_layouts(read, blocks):
    [item] = read(*blocks)
    assert (item.question, item.options, item.keys) == ("Which?", ("x", "y"), ("B",))


def test_automatic_numbers_meet_the_list_of_answers(read):
    gone = p(f"<w:del>{r('Old?')}</w:del>", level=0, mark="<w:del/>")
    first = [p("One?", level=0), p("x", level=1), p("y", level=1)]
    second = [p("Two?", level=0), p("x", level=1, listing=91), p("y", level=1, listing=91)]
    bank = read(gone, *first, *second, p("Answers:"), p("2. A"), p("1. B"))
    assert [(item.question, item.keys) for item in bank] == [("One?", ("B",)), ("Two?", ("A",))]
    assert "tracked changes" in bank.warnings[0]


def m(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


SYMBOL = '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'
UP, DOWN = (f'<w:vertAlign w:val="{place}script"/>' for place in ("super", "sub"))


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["10", r("-", UP), r("3", UP), " H", r("2", DOWN), "O"], "10^{-3} H_{2}O"),
        (["A ", f"<w:del>{r('cat')}</w:del><w:ins>{r('dog')}</w:ins>"], "A dog"),
        (["A ", r("big", '<w:u w:val="single"/>'), " dog"], "A [underlined: big] dog"),
        (["1", r("1", UP), "/", r("2", DOWN), " 2", r("nd", UP)], "1 1/2 2nd"),
        (["5 ", r("W", SYMBOL), ", 3 ", r("m", SYMBOL), "m, \uf070"], "5 Ω, 3 μm, π"),
        (
            [r("\uf0ce\uf0b1¹å", SYMBOL), '<w:r><w:sym w:font="Arial" w:char="03A9"/></w:r>'],
            "∈±≠∑Ω",
        ),
        (["In ", r("Spain", "<w:strike/>"), " France"], "In [struck out: Spain] France"),
        (
            ["In bold: a ", r("b", "<w:b/>"), r("ig", "<w:b/>"), " dog"],
            "In bold: a [bold: big] dog",
        ),
        (["In italics: ", r("big", "<w:i/>")], "In italics: [italic: big]"),
        (["Which is ", r("not", "<w:b/>"), " so?"], "Which is not so?"),
        (['<w:r><w:sym w:font="Symbol" w:char="F070"/></w:r>'], "π"),
        (
            [
                f"<m:oMath><m:f><m:num><m:rad><m:deg/><m:e>{m('x')}</m:e></m:rad></m:num><m:den>"
                f"<m:sSup><m:e><m:d><m:e>{m('a+b')}</m:e></m:d></m:e><m:sup>{m('2')}</m:sup>"
                "</m:sSup></m:den></m:f></m:oMath>"
            ],
            r"\(\frac{\sqrt{x}}{(a+b)^{2}}\)",
        ),
    ],
)
def test_text(read, runs, text):
    assert read(p("1. ", *runs), *OPTIONS).items[0].question == text


def test_a_table_of_data(read):
    [item] = read(p("1. See:"), table(["n", "m"], ["1.", "2.5"]), p("Which?"), *OPTIONS)
    assert item.question == "See:\n| n | m |\n| 1. | 2.5 |\nWhich?"


def test_a_picture(read):
    blocks = [p("1. Which?"), p("<w:r><w:drawing/></w:r>"), *OPTIONS]
    [skipped] = read(*blocks).skipped
    assert isinstance(skipped, Unsupported)
    assert skipped.where == "paragraph 1 (1. Which?…)"
    assert len(read(*blocks, ignore_media=True)) == 1


def marked(look, *places):
    options = (p(r(f"{c}. ", "<w:b/>"), r(c * 2, look * (c in places))) for c in "abc")
    return [p("Which?", level=0), *options]


@pytest.mark.parametrize("look", ["<w:b/>", '<w:highlight w:val="yellow"/>'])
def test_keys_shown_by_formatting(read, look):
    bank = read(*marked(look, "b"), *marked(look, "c"), *marked(look, "a", "b"), *marked(look))
    assert [item.keys for item in bank] == [("B",), ("C",)]
    assert len(bank.skipped) == 2
    assert "were taken as keys" in bank.warnings[0]


def test_formatting_that_is_not_clear(read):
    with pytest.raises(SimuleeError, match="formatting alone does not show its key"):
        read(*marked("<w:b/>", "b"), *marked('<w:color w:val="FF0000"/>', "c"))
    bank = read(*marked("<w:b/>", "b"), *marked("<w:b/>", "b"), p("ANSWER: C"))
    assert ([item.keys for item in bank], len(bank.skipped)) == ([("C",)], 1)


def test_documents_that_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(SimuleeError, match="no questions that simulee recognises"):
        read(p("Dear all,"), p("Good luck."))
    with zipfile.ZipFile(path := tmp_path / "other.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 5000)
    with pytest.raises(SimuleeError, match="not a Word document"):
        read_bank(path)
    monkeypatch.setattr("simulee.tables.source.MAX_BYTES", 1000)
    with pytest.raises(SimuleeError, match="Split it up"):
        read_bank(path)


@pytest.mark.parametrize(
    "rows",
    [
        [["Name", "Score"], ["A. Smith", "4"], ["J. Jones", "7"]],
        [["A. Smith", "4"], ["B. Jones", "7"]],
        [["Art", "A. Smith"], ["Law", "B. Jones"]],
        [["A. Smith", "B. Jones"], ["4", "7"]],
        [["Name"], ["A. Smith"]],
    ],
)
def test_initials_in_a_table_of_data(read, rows):
    [item] = read(p("1. Who?"), table(*rows), p("A. Smith"), p("B. Jones"), p("Answer: B"))
    assert item.question == "\n".join(["Who?", *(f"| {' | '.join(row)} |" for row in rows)])
    assert item.options == ("Smith", "Jones")


def test_a_bold_key_is_not_given_away(read):
    [item] = read(p("1. Who is bold?"), p("a. x"), p(r("b. y", "<w:b/>")))
    assert (item.options, item.keys) == (("x", "y"), ("B",))


def test_a_sign_that_cannot_be_read_is_reported(read):
    bank = read(p("1. Is ", '<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>'), *OPTIONS)
    assert "font of pictures" in bank.warnings[0]
