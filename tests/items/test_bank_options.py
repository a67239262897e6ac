"""Formats, columns, media and HTML in tables."""

import polars as pl
import pytest

from simulee.errors import SimuleeError
from simulee.items import Item, ItemType, Unsupported, read_bank
from simulee.items.building import build
from simulee.items.draft import Draft
from simulee.items.keys import KeyStyle
from simulee.items.media import lacks_media
from simulee.students.prompts import content_key, digest, orders

GOOD = {"question": "Which?", "options": ["x", "y"], "answer": "A"}
GERMAN = "Test\nNr;Frage;A1;A2;Loesung;Text\n7;Was?;x;y;B;Notiz"
COLUMNS = {"id": "Nr", "question": "frage", "options": ["A1", "A2"], "answer": "Loesung"}


@pytest.mark.parametrize(
    ("content", "name", "columns"),
    [
        (GERMAN, "bank.csv", COLUMNS),
        (GERMAN, "bank.txt", COLUMNS),
        ("B,x,y,Was?,7", "bank.csv", {"answer": 1, "options": [2, 3], "question": 4, "id": "5"}),
        ("id,question,Frage,1,2,key\n7,no,Was?,x,y,2", None, {"question": "Frage"}),
        ("id,question,B,A,key\n7,Was?,x,y,B", None, {"options": ["B", "A"]}),
        (
            [{"id": 7, "f": "Was?", "o": ["x", "y"], "key": "B"}],
            None,
            {"question": "f", "options": "o"},
        ),
        ("type\tid\tquestion\tA\tB\tanswer\nMC\t7\tWas?\tx\ty\tB", "bank.txt", None),
    ],
)
def test_columns(read, content, name, columns):
    [item] = read(content, name, columns=columns)
    assert (item.id, item.question, item.options, item.keys) == ("7", "Was?", ("x", "y"), ("B",))


def test_distractor_columns(read):
    columns = {"question": "Frage", "answer": "Richtig", "distractors": ["F1", "F2"]}
    [item] = read("Frage,Richtig,F1,F2\nWas?,x,y,z", columns=columns)
    assert item.options[item.letters.index(item.keys[0])] == "x"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Frage,Loesung\nWas?,x", {}, "--column question=NAME"),
        ("question,Loesung\nWas?,x", {}, "--column answer=NAME"),
        (GERMAN, {"columns": COLUMNS | {"answer": "L"}}, "no column 'l' .* loesung"),
        (GERMAN, {"columns": {"frage": "question"}}, "no role 'frage'"),
        (GERMAN, {"columns": {"question": ["A1", "A2"]}}, "needs one column"),
        (GERMAN, {"columns": {"question": "A1", "answer": "a1"}}, "twice"),
        (GERMAN, {"columns": COLUMNS, "format": "gift"}, "--column is for tables"),
        (GERMAN, {"format": "pdf"}, "Choose from: table"),
        ("Dear all,\ngood luck.", {"name": "bank.txt"}, "--format"),
        ("\n", {"name": "bank.txt"}, "has no items"),
    ],
)
def test_messages(read, content, options, message):
    with pytest.raises(SimuleeError, match=message):
        read(content, **options)


def test_a_format_overrules_the_extension(read):
    assert read("Who? {Ada}", "bank.md", format="gift").items[0].keys == ("Ada",)


@pytest.mark.parametrize(
    ("change", "media"),
    [
        ({"Image Link": "https://example.org/1"}, "a picture"),
        ({"media": "clip.mp3"}, "a sound"),
        ({"has_image": True}, "a picture"),
        ({"question": '<p>Who said "<i>no</i>"? <img src="a.png"></p>'}, "a picture"),
        ({"audio": {"path": "a.wav"}}, "a sound"),
        ({"question": "What is ![this](a.png)?"}, "a picture"),
        ({"options": ['<img src="a.png">', '<img src="b.png">']}, "a picture"),
        ({"passage": '<p><video src="a.mp4"></video></p>'}, "a video"),
    ],
)
def test_media(read, change, media):
    bank = read([GOOD | change])
    assert (len(bank), [type(entry) for entry in bank.skipped]) == (0, [Unsupported])
    assert f"it needs {media}" in bank.skipped[0].reason
    bank = read([GOOD | change], ignore_media=True)
    assert (len(bank), f"with {media} was read without it" in bank.warnings[-1]) == (1, True)
    assert lacks_media(bank.items[0])


def test_no_media(read):
    bank = read([GOOD | {"question": "In the diagram below?", "image": "none", "audio": None}])
    assert "refers to a figure" in bank.warnings[0]


@pytest.mark.parametrize("kind", ["Matching", "ordering", "cloze"])
def test_types_that_cannot_be_sat(read, kind):
    bank = read([{"question": "Do it.", "type": kind, "options": [["a", "b"]]}])
    assert [type(entry) for entry in bank.skipped] == [Unsupported]


def test_html_cells(read):
    row = {"question": "<p>Is x &lt; 3?</p>", "options": ["H<sub>2</sub>", "up<br>down"]}
    [item] = read([row | {"answer": "up<br>down"}])
    assert (item.question, item.options, item.keys) == ("Is x < 3?", ("H_2", "up\ndown"), ("B",))


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("Is x < 3 and y > 2, or a<b and b>c?", ["&amp;", "List<int>"]),
        ("What does <script>alert('<b>x</b>')</script> do?", ["<p>", "<p></p>"]),
        ('Input with <html class="cool"> & images', ["<br>", "What is <br>?"]),
        ("Which HTML is <b>bold</b>?", ["<b>x</b>", "<i>y</i>"]),
        ('What does print("<b>" + "hi" + "</b>") output?', ["<b>hi</b>", "hi"]),
        ("What is re.sub(r'<.*?>', '', '<p>a</p>')?", ["a", "b"]),
        ("What is `a<br>b`.length?", ["6", "3"]),
        ("What does echo '<img src=\"a.png\">' print?", ["a", "b"]),
        ('<p>What is len("<b>a</b>")?</p>', ["8", "1"]),
        ("<p>Hi</p> is an example of what?", ["a", "b"]),
        ("What does <b>hi</b> show?", ["a", "b"]),
        ("Which is a valid anchor?", ['<a href="x">go</a>', '<a src="x">stop</a>']),
        ("Which lowers the 2?", ["H<sub>2</sub>", "H<sup>2</sup>"]),
        ("Which is bold?", ["<b>x</b>", "<i>x</i>"]),
    ],
)
def test_text_that_only_holds_tags(read, question, options):
    [item] = read([{"question": question, "options": options, "answer": "A"}])
    assert (item.question, list(item.options)) == (question, options)


@pytest.mark.parametrize(
    "columns",
    [
        {"choices": [["1", "2", "3"]] * 2, "answer": [1, 0], "subject": ["maths"] * 2},
        {
            "choices": [{"text": [*"123"], "label": [*labels]} for labels in ("ABC", "123")],
            "answerKey": ["B", "1"],
        },
    ],
    ids=["mmlu", "arc"],
)
def test_parquet_from_the_hub(tmp_path, columns):
    pl.DataFrame({"question": ["One?", "Two?"], **columns}).write_parquet(tmp_path / "b.parquet")
    bank = read_bank(tmp_path / "b.parquet")
    assert [(item.options, item.keys) for item in bank] == [(tuple("123"), (k,)) for k in "BA"]


def test_fixed_options():
    draft = Draft("here", "Which?", options=("x", "", "y", "z"), marked=(0,), fixed=(2,))
    [(item, _)] = build([draft], KeyStyle.AUTO)
    assert (item.fixed, orders(item, working=False)) == (("B",), [[0, 1, 2], [2, 1, 0]])
    free = Item("q", ItemType.SINGLE_CHOICE, "Which?", item.options, ("A",))
    assert content_key(item) != content_key(free) == digest(free.type, "Which?", free.options)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>Why <b>not</b>?</p>", "Why not?"),
        ("If f'(x) = x<sup>2</sup>, what's f'(1)?", "If f'(x) = x^2, what's f'(1)?"),
        ("Is <math><mi>x</mi></math> odd?", r"Is \(x\) odd?"),
    ],
)
def test_converted_cells_share_one_warning(read, cell, text):
    bank = read([GOOD | {"question": cell}, GOOD | {"passage": cell}])
    assert [item.question for item in bank] == [text, f"{text}\n\nWhich?"]
    assert bank.warnings == ("HTML in a cell was read as the text that it shows: line 1, line 2.",)


@pytest.mark.parametrize("extra", [{"media": "text"}, {"sound": "/k/"}, {"figure": "simile"}])
def test_a_label_in_a_media_column(read, extra):
    [item] = read([GOOD | extra])
    assert (item.extra, lacks_media(item)) == (extra, False)


@pytest.mark.parametrize("options", [("correct", "incorrect"), ("incorrect", "fine")])
def test_a_table_with_the_option_incorrect_is_not_blackboard(read, options):
    text = "type\tquestion\tA\tB\tanswer\n" + "\t".join(["MC", "Is it?", *options, "B"])
    [item] = read(text, "bank.tsv")
    assert (item.options, item.keys) == (options, ("B",))
