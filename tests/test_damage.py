"""Whatever is done to a file, its reader gives a result or a message, and never a traceback."""

import json
import random
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import docx
import pytest
from lxml import etree

from cluster.sweeping.grid import read_cells
from simulee.analysis.truth import read_truth
from simulee.answers import read_answers
from simulee.errors import SimuleeError
from simulee.items import read_bank
from simulee.items.markup import html_to_text
from simulee.scoring.letters import written_choice
from simulee.scoring.numeric import matches_number
from tests.items.test_word import NUMBERING, nsdecls, p, r, table
from tests.items.xml import writers as xml
from tuning.dialogues import read_dialogues

ROUNDS = 80
PIECES = [
    *"\n\t ,;|\"'`\\{}[]()<>=~#%*:.-+/&?@$^_0179aAbBxeİß²½٣１\xa0\x0b\x1c\x85\u2028\ufeff",
    *["", "\n\n", "NA", "-1", "1e999", "1e308", "1e-320", "0.0", "9" * 40, "9" * 5000, "null"],
    *["[]", "{}", "true", '""', "\\ud800", "\\0", "&#0;", "&#xD800;", "KEY", "omit", "total"],
]
HTML = (
    '<p>x<sup>2</sup> <u>is</u> <img src="a.png" alt="b"></p><ol type="i" start="2"><li>a</li></ol>'
    '<table><tr><td rowspan="2" colspan="2">a</td></tr><tr><td>b</td></tr></table><pre> a</pre>'
    "<math><mfrac><mi>a</mi><mn>2</mn></mfrac><mover><mi>x</mi><mo>^</mo></mover><mmultiscripts>"
    "<mi>C</mi><mprescripts/><mn>6</mn></mmultiscripts><apply><plus/><cn>1</cn></apply></math>"
)
EQUATION = "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den/></m:f></m:oMath>"
RAISED = '<w:vertAlign w:val="superscript"/>'
WORD = (
    f"<w:document {nsdecls('w', 'm')}><w:body>"
    + p("Is 10", r("2", RAISED), EQUATION, '<w:r><w:sym w:char="F061"/></w:r>', level=0)
    + p("x", level=1)
    + p(r("y", "<w:b/>"), level=1)
    + p("Answer: b")
    + table(["2.", "Why?"], ["a.", "x"], ["*b.", "y"])
    + p("3. Who?")
    + table(["A. Smith", "7"], ["B. Jones", "8"])
    + p("Answer: ", r("Smith", "<w:strike/>"), "Jones")
    + "</w:body></w:document>"
)
WIDE = "student,q1,q2,q3\nKEY,A,B,C\ns1,A,C,C\ns2,B,omit,NA\ns3,A,B,AC\nAverage,0.6,0.3,0.5\n"
BANK = (
    'id,question,A,B,C,answer,type,tolerance\nq1,"<p>Why, x<sup>2</sup>?</p>",1,2,3,B,,\n'
    'q2,10/3?,,,,3.33,numeric,5%\nq3,Which?,x,y,z,"A,C",,\n'
)
TURNS = [{"role": "tutor", "text": "Why?"}, {"role": "user", "content": [{"text": "So."}]}]


def beside(path, name, text):
    (other := path.with_name(name)).write_text(text, encoding="utf-8")
    return other


def read_word(path):
    if not (blank := path.with_name("blank.docx")).exists():
        document = docx.Document()
        document.styles.element.clear()  # they take longer to load than all the rest
        lists = f"<w:numbering {nsdecls('w')}>{''.join(NUMBERING)}</w:numbering>"
        document.part.numbering_part.element.extend(etree.fromstring(lists))
        document.save(blank)
    with zipfile.ZipFile(blank) as archive:
        files = {n: archive.read(n) if "Effects" not in n else b"" for n in archive.namelist()}
    files["word/document.xml"] = path.read_bytes()
    (path := path.with_suffix(".docx")).write_bytes(xml.zipped(files, zipfile.ZIP_STORED))
    return read_bank(path)


def read_text(reader):
    return lambda path: reader(path.read_text(encoding="utf-8"))


SAMPLES = {
    "table.csv": (read_bank, BANK),
    "headerless.tsv": (read_bank, "Why?\tw\tx\ty\tB\nHow?\t1\t2\t3\tA\n"),
    "objects.jsonl": (
        read_bank,
        '{"question": {"stem": "Why?", "choices": [{"label": "A", "text": "x"}, '
        '{"label": "B", "text": "y"}]}, "answerKey": "B"}\n'
        '{"question": "How?", "options": "[\'x\', \'y\']", "answer": [0], "passage": "So."}\n',
    ),
    "gift.txt": (
        read_bank,
        "$CATEGORY: a\n\n// [tag:b]\n::One:: [html]<b>Why</b>? {=x#Yes ~y}\n\nSo. {T}\n"
        "Pi? {#3.1:0.1 =%50%2..4}\n\nA {=x* =y} b.\n\nWhich? {\n~%50%x\n~%50%y\n~%-100%z\n}\n",
    ),
    "aiken.txt": (
        read_bank,
        "Why?\nA. x\nB. y\nANSWER: B (so)\nTopic: z\n\nHow?\nA) x\tB) y\nAns. x",
    ),
    "respondus.txt": (
        read_bank,
        "Read this for questions 1-2.\n\nType: MR\nTitle: One\n1) Which?\n*a. x\nb. y\n~ Yes\n\n"
        "2. [HTML]<b>Why</b>[/HTML]?\na. x b. y\n\nType: E\n3. How?\n\nAnswers:\n2. B\n3. So.\n",
    ),
    "blackboard.txt": (
        read_bank,
        'MC\t"Why, <b>x</b>?"\tx\tincorrect\ty\tcorrect\nTF\tSo.\ttrue\nNUM\tPi?\t3.1\t0.1\n',
    ),
    "d2l.csv": (
        read_bank,
        "NewQuestion,MC,\nQuestionText,<p>Why?</p>,HTML\nOption,0,x\nOption,100,y\n"
        "NewQuestion,SA\nQuestionText,How?\nAnswer,100,x|y,regexp\n"
        "NewQuestion,TF\nQuestionText,So.\nTRUE,100\n",
    ),
    "moodle.xml": (
        read_bank,
        xml.moodle(
            xml.moodle_question("multichoice", [("x", 100), ("y", 0)]),
            xml.moodle_question("numerical", [("3.1", 100, "<tolerance>0.1</tolerance>")]),
            xml.moodle_question("shortanswer", [("*x", 100)]),
            xml.moodle_question("truefalse", [("true", 100), ("false", 0)]),
        ),
    ),
    "qti12.xml": (
        read_bank,
        xml.qti12(
            xml.qti12_item(xml.lid(), xml.rule(xml.compare("o1"))),
            xml.qti12_item(
                '<response_num ident="r"><render_fib/></response_num>',
                xml.rule(xml.compare(1, "vargte") + xml.compare(2, "varlte")),
                ident="n",
            ),
        ),
    ),
    "qti21.xml": (read_bank, xml.qti21(xml.choices(), ["o1"], mapping={"o1": 1})),
    "qti21-rules.xml": (
        read_bank,
        xml.qti21(
            '<p>Pi? <textEntryInteraction responseIdentifier="R"/></p>',
            ["3.14"],
            base="float",
            more='<responseProcessing><responseCondition><responseIf><equalRounded figures="2">'
            '<variable identifier="R"/><correct identifier="R"/></equalRounded>'
            '<setOutcomeValue identifier="SCORE"><baseValue>1</baseValue></setOutcomeValue>'
            "</responseIf></responseCondition></responseProcessing>",
        ),
    ),
    "word.xml": (read_word, WORD),
    "markup.html": (read_text(html_to_text), HTML),
    "wide.csv": (
        lambda path: read_answers(path, bank=read_bank(beside(path, "b.csv", BANK))),
        WIDE,
    ),
    "scores.csv": (
        read_answers,
        "name,q1 (2 points),q2,q3,Bonus\n"
        + "".join(f"n{n},{n % 3},{n % 2},1,{n % 3 + n % 2}\n" for n in range(10)),
    ),
    "long.csv": (
        read_answers,
        "student,item,choice,score\ns1,q1,1,1\ns1,q2,0,0\ns2,q1,2,0\ns2,q2,3,1\n",
    ),
    "key.txt": (lambda path: read_answers(beside(path, "w.csv", WIDE), key=path), "1. A\n2. B,C"),
    "truth.csv": (read_truth, "id,p_correct,difficulty\nq1,45%,0.7\nq2,0.8,0.1\nq3,NA,0.5\n"),
    "dialogues.jsonl": (read_dialogues, json.dumps({"question": "Why?", "turns": TURNS}) + "\n"),
    "sweep.yaml": (
        lambda path: [(cell.options, cell.path_of(cell.bank)) for cell in read_cells(path)],
        "banks:\n- {path: a.csv, truth: b.csv}\n- c.csv\noptions: &o\n  ratios: [0.2, 1]\n"
        '  anchors: "d.csv"\ngrid:\n  seed: [1, 2]\n  pair: [{upper: a/b, lower: ./c}]\n',
    ),
    "number.txt": (
        read_text(lambda text: matches_number(text, ["3/4", "25%"], 0.1)),
        r"So x = 1/3 = 0.33, or \boxed{2^3 × \frac{1}{2} + √2 - 1,000.5e2%} (two)",
    ),
    "letter.txt": (
        read_text(lambda text: written_choice(text, "ABCD")),
        "A is wrong. It is **B** or (C).\nAnswer: D\n",
    ),
}


def spans(text, chance):
    """A word or sign, a line, or an element."""
    pattern = chance.choice([r"\w+|\W", r"\w+|\W", r".*\n?", r"<([\w:]+)[^<>]*(/>|>.*?</\1>)"])
    found = list(re.compile(pattern).finditer(text, chance.randrange(len(text) + 1)))
    return chance.choice(found[:3]).span() if found else (0, 0)


def damaged(text, chance):
    for _ in range(chance.randint(1, 4)):
        start, end = spans(text, chance)
        old, piece, moved = text[start:end], chance.choice(PIECES), slice(*spans(text, chance))
        new = chance.choice(["", piece, piece, piece + old, old * 2, text[moved]])
        text = text[:start] + new + text[end:]
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_result_or_a_message(tmp_path: Path, name):
    (reader, text), path, chance = SAMPLES[name], tmp_path / name, random.Random(name)
    path.write_text(text, encoding="utf-8")
    assert not getattr(reader(path), "skipped", ())
    for _ in range(ROUNDS):
        path.write_text(damaged(text, chance), encoding="utf-8")
        with suppress(SimuleeError):
            reader(path)


@pytest.mark.parametrize("padding", [" ", "("])
def test_long_headings_and_a_key_with_many_blank_lines(tmp_path, padding):
    heading = f"q3{padding * 200_000}x"
    (path := tmp_path / "a.csv").write_text(f"student,q1,q2,{heading}\ns1,A,B,A\ns2,B,B,C\n")
    sitting = read_answers(path, key=beside(path, "key.txt", "A\nB\nC" + "\n " * 200_000))
    assert [entry.keys for entry in sitting.entries] == [("A",), ("B",), ("C",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [('banks: ["\\U99999999"]', "not YAML"), ("banks: [a]\n---\nbanks: [b]", "single document")],
)
def test_a_sweep_file_that_yaml_refuses(tmp_path, text, message):
    with pytest.raises(SimuleeError, match=message):
        read_cells(beside(tmp_path / "a", "sweep.yaml", text))


def test_a_sweep_s_path_may_start_with_a_tilde_that_names_no_user(tmp_path):
    [cell] = read_cells(beside(tmp_path / "a", "sweep.yaml", "banks: [~$bank.xlsx]"))
    assert cell.path_of(cell.bank) == tmp_path / "~$bank.xlsx"


def test_a_number_in_a_dialogue_s_cell_stays_as_written(tmp_path):
    path = beside(tmp_path / "a", "a.tsv", 'id\tturns\n1\t[{"role": "student", "text": 0.50}]')
    assert read_dialogues(path)[0].turns[0].content == "0.50"
