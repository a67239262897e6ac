"""GIFT, Blackboard and D2L."""

import pytest

from simulee.items import Unsupported

FINE = {"gift": "Fine? {T}", "blackboard": "TF\tFine?\ttrue"}


@pytest.mark.parametrize(
    ("text", "question", "options", "keys"),
    [
        ("Who? {~a =b#Yes ~c####Well}", "Who?", ("a", "b", "c"), ("B",)),
        ("It {~was =is} so.", "It _____ so.", ("was", "is"), ("B",)),
        ("::t::\n\nWho?\n\n{\n~a\n\n// no\n=b\n\n}", "Who?", ("a", "b"), ("B",)),
        (r"a\: \{1\}\nb \\n {=x\=1 ~\~2\#}", "a: {1}\nb \\n", ("x=1", "~2#"), ("A",)),
        (r"Is \frac{1}{2} \neq 1?{T}", r"Is \frac{1}{2} \neq 1?", ("True", "False"), ("A",)),
        ("Solve.{\n~x = 1\n=x = 2 # as 1+1=2\n}", "Solve.", ("x = 1", "x = 2"), ("B",)),
        ("Who?{~%50%a ~%100%b =%50%c}", "Who?", ("a", "b", "c"), ("B",)),
        ("Who?{~%33.3%a ~%-100%b ~%66.7%c}", "Who?", ("a", "b", "c"), ("A", "C")),
        ("Who?{=a -> b ~c}", "Who?", ("a -> b", "c"), ("A",)),
        ("[html]<p>x&lt;1?</p>{=H<sub>2</sub> ~[plain]<b>}", "x<1?", ("H_2", "<b>"), ("A",)),
        ("What is <script>? {=a<b ~<p>}", "What is <script>?", ("a<b", "<p>"), ("A",)),
        (r"Who? {=a|b\=c}", "Who?", (), ("a|b=c",)),
        ("Who? {Ada}", "Who?", (), ("Ada",)),
        (r"Who? {=*Ada* =%50%Bob =2\*3 =%0%*}", "Who?", (), ("Ada", "2*3")),
    ],
)
def test_gift(read, text, question, options, keys):
    [item] = read(text, "bank.gift")
    assert (item.question, item.options, item.keys) == (question, options, keys)


@pytest.mark.parametrize(
    ("answer", "key", "tolerance"),
    [
        ("#3", "3", 0),
        ("#-3.1:0.05#Yes", "-3.1", 0.05),
        ("#1..2", "1.5", 0.5),
        ("#=%50%1:9 =2:1", "2", 1),
    ],
)
def test_gift_numbers(read, answer, key, tolerance):
    [item] = read(f"How many? {{{answer}}}", "bank.txt")
    assert (item.type, item.keys, item.tolerance) == ("numeric", (key,), tolerance)


def test_gift_titles_and_categories(read):
    bank = read(
        "$CATEGORY: a/b\n\n::x::One?{T}\n\n::x::Two?{F}\n\n// [tag:t]\n::y::Three?{T}", "b.txt"
    )
    assert [item.extra.get("title") for item in bank] == ["x", "x", None]
    assert (bank.items[2].id, bank.items[2].extra) == ("y", {"category": "a/b", "tags": "t"})


def test_gift_without_blank_lines(read):
    bank = read("One?{T}\nTwo? {Ada}\nIt {=is ~was} so.\nFour?{\n~a\n~b\n}\nFive?{=a ~b", "b.txt")
    assert [item.question for item in bank] == ["One?", "Two?", "It _____ so."]
    assert [entry.where for entry in bank.skipped] == ["line 4", "line 8"]


@pytest.mark.parametrize(
    ("name", "text", "reason", "unsupported"),
    [
        ("gift", "Why? {}", "essay", True),
        ("gift", "Match {=a -> b =c -> d}", "matching", True),
        ("gift", "A {=a ~b} and {=c ~d}.", "cloze", True),
        ("gift", '[html]<img src\\="a.png"> {T}', "a picture", True),
        ("gift", "Who? {=a ~b", "missing brace", False),
        ("gift", "Who?", "no answers", False),
        ("gift", "Who? {~a ~b}", "earns credit", False),
        ("gift", "Who? {a ~b =c}", "no mark", False),
        ("gift", "Solve. {=x=1 ~x=2}", "may be text", False),
        ("gift", "How many? {#some}", "not a number", False),
        ("blackboard", "ORD\tSort.\ta\tb", "ordering", True),
        ("blackboard", "FIB_PLUS\t[a]\ta\tb", "cloze", True),
        ("blackboard", "ESS\tWhy?\t\t", "essay", True),
        ("blackboard", "MC\tWho?\ta\tcorrect\tb", "the option 'b'", False),
        ("blackboard", "MA\tWho?\ta\tincorrect\tb\tincorrect", "earns credit", False),
        ("blackboard", "MC\tWho?\t\tcorrect\t\tincorrect", "options are empty", False),
        ("blackboard", "XX\tWho?\ta", "start it with", False),
    ],
)
def test_a_question_that_is_skipped(read, name, text, reason, unsupported):
    bank = read(f"{FINE[name]}\n\n{text}\n\n{FINE[name]}", "bank.txt")
    assert [item.question for item in bank] == ["Fine?"] * 2
    [skipped] = bank.skipped
    assert (skipped.where, isinstance(skipped, Unsupported)) == ("line 3", unsupported)
    assert reason in skipped.reason


def test_blackboard(read):
    bank = read(
        'My quiz\nmc\t"To be\t"a"\tIncorrect\tx &lt; 3\tCORRECT\t\t\n'
        'MA\t"Say ""hi"",\ntwice"\ta\tcorrect\tb\tincorrect\n'
        "NUM\tHow many?\t3\t0.5\nFIB\tWho?\tAda\tLovelace\nESS\tWhy?\tJust so\nTF\tSo?\tFALSE",
        "bank.tsv",
    )
    assert [(item.type, item.question, item.options, item.keys) for item in bank] == [
        ("single_choice", '"To be', ('"a"', "x < 3"), ("B",)),
        ("multiple_keys", 'Say "hi",\ntwice', ("a", "b"), ("A",)),
        ("numeric", "How many?", (), ("3",)),
        ("short_text", "Who?", (), ("Ada", "Lovelace")),
        ("open", "Why?", (), ("Just so",)),
        ("single_choice", "So?", ("True", "False"), ("B",)),
    ]
    assert (bank.items[2].tolerance, bank.skipped) == (0.5, ())


@pytest.mark.parametrize("separator", ",;\t")
def test_d2l(read, separator):
    text = (
        "//A comment\nNewQuestion,MC\nID,q1\nTitle,One\nQuestionText,<p>x&lt;1?</p>,HTML\nImage,\n"
        "Option,25,<b>a</b>,NOT HTML,No\nOption,100,H<sub>2</sub>,HTML\n,,,\n"
        "newquestion,tf\nQuestionText,So?\nTRUE,0\nFALSE,100\n"
        "NewQuestion,SA\nQuestionText,Who?\nAnswer,100,A.*,regexp\n"
        "NewQuestion,MC\nQuestionText,Well, who?\nOption,100,a\nOption,0,b\n"
        "NewQuestion,MC\nQuestionText,Who?\nOption,a\nOption,0,b\n"
    )
    bank = read(text.replace("&lt;", "&lt").replace(",", separator))
    assert [(item.question, item.options, item.keys) for item in bank] == [
        ("x<1?", ("<b>a</b>", "H_2"), ("B",)),
        ("So?", ("True", "False"), ("B",)),
    ]
    assert (bank.items[0].id, bank.items[0].extra) == ("q1", {"title": "One"})
    assert [isinstance(entry, Unsupported) for entry in bank.skipped] == [True, False, False]
    assert "partial credit" in bank.warnings[0]
