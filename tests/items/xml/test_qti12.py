import pytest

from simulee.errors import SimuleeError
from simulee.items.item import Unsupported
from tests.items.xml.writers import compare, lid, material, qti12, qti12_item, rule

X, Y, Z = compare("o0"), compare("o1"), compare("o2")
ADD = 'action="Add"'
BLANK = '<response_str ident="r"><render_fib><response_label/></render_fib></response_str>'
NUMBER = BLANK.replace("<render_fib>", '<render_fib fibtype="Decimal">')
FEEDBACK = (
    "<respcondition><conditionvar>{}</conditionvar>"
    '<displayfeedback linkrefid="{}"/></respcondition>'
)


def between(low, high):
    return compare(low, "vargte") + compare(high, "varlte")


@pytest.mark.parametrize(
    "rules",
    [
        [FEEDBACK.format(X, "hint"), rule(Y)],
        [rule(X, 0), rule(Y, 10), rule(Z, -10)],
        [rule(X, 25), rule(Y, 100)],
        [rule("<other/>", 0), rule(Y, 1)],
        [rule(Y, "SCORE.max", 'variablename="SCORE"'), rule("<other/>", 0)],
        [rule(compare("O1"))],
        [rule(f"<not>{Y}</not>", 0), rule("<other/>", 1)],
        [rule(X, 1, 'action="Subtract"'), rule(Z, -1)],
        [rule(X, 1, 'varname="WebCT_Incorrect"'), rule(Y, 1, 'varname="WebCT_Correct"')],
        [rule(X, 5, 'varname="TRIES"'), rule(Y, 1, 'varname="que_score"')],
        [rule(Y, 1, ADD, "Yes"), rule(X, 1, ADD, "Yes"), rule(f"<or>{Y}{Z}</or>", 1, ADD)],
    ],
)
def test_the_key_is_what_the_rules_reward_most(bank_of, rules):
    [item] = bank_of(qti12(qti12_item(lid(), *rules)))
    assert (item.type, item.options, item.keys) == ("single_choice", ("x", "y", "z"), ("B",))


@pytest.mark.parametrize(
    "rules",
    [
        [rule(f"<and>{X}<not>{Y}</not>{Z}</and>")],
        [rule(f"{X}{Z}<not>{Y}</not>", 1), rule(f"<not>{X}{Z}</not>", 0)],
        [rule(f"{X}{Z}", 2), rule(f"{X}{Y}", 1)],
        [rule(X, 25, ADD), rule(Y, -10, ADD), rule(Z, 75, ADD)],
        [rule(test, 1, 'varname="D2L_Correct"') for test in (X, f"<not>{Y}</not>", Z)]
        + [rule(Y, 1, 'varname="D2L_Incorrect"')],
    ],
)
def test_several_keys(bank_of, rules):
    [item] = bank_of(qti12(qti12_item(lid(cardinality="Multiple"), *rules)))
    assert (item.type, item.keys) == ("multiple_keys", ("A", "C"))


@pytest.mark.parametrize(
    ("response", "rules", "keys", "tolerance"),
    [
        (BLANK, [rule(compare("Oslo") + compare("oslo")), rule(compare("O"), 5)], "Oslo oslo", 0),
        (BLANK, [FEEDBACK.format(compare("Oslo"), "correct")], "Oslo", 0),
        (NUMBER, [rule(f"<or>{compare(0.3)}<and>{between(0.2, 0.4)}</and></or>")], "0.3", 0.1),
        (BLANK, [rule(between(-4, -1))], "-2.5", 1.5),
        (NUMBER, [rule(between(9, 11)), rule(between(0, 100), 50)], "10", 1),
        (NUMBER, [rule(between(990, 1010)), rule(between(0.9, 1.1))], "1000 1", 0.1),
        (NUMBER, [rule('<varequal margintype="percent" margin="10">50</varequal>')], "50", 5),
    ],
)
def test_written_answers(bank_of, response, rules, keys, tolerance):
    [item] = bank_of(qti12(qti12_item(response, *rules)))
    assert (" ".join(item.keys), item.tolerance) == (keys, tolerance)


@pytest.mark.parametrize(
    ("item", "word"),
    [
        (qti12_item(lid(), rule(X), question_type="fill_in_multiple_blanks_question"), "blank"),
        (qti12_item(lid(), rule(X), question_type="multiple_dropdowns_question"), "dropdown"),
        (qti12_item(lid() * 2, rule(X)), "matching"),
        (qti12_item(lid(cardinality="Ordered"), rule(X)), "ordering"),
        (qti12_item(lid(cardinality="Multiple"), rule(X + Y), rule(X + Z)), "custom-scored"),
        (qti12_item(BLANK * 2, rule(X)), "blank"),
        (qti12_item(BLANK), "essay"),
        (qti12_item(BLANK, rule(compare("a", "varsubstring"))), "pattern"),
        (qti12_item(NUMBER, rule(compare(3, "vargt"))), "range"),
        (qti12_item('<material><matimage uri="a"/></material>' + lid(), rule(X)), "a picture"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_sat(bank_of, item, word):
    [skipped] = bank_of(qti12(item)).skipped
    assert isinstance(skipped, Unsupported)
    assert word in skipped.reason


@pytest.mark.parametrize(
    ("response", "rules", "reason"),
    [
        (lid(), [], "no answer earns"),
        (lid(), [rule("<other/>")], "same credit"),
        (lid(cardinality="Multiple"), [rule(compare("o3") + X)], "names no option"),
        (lid().replace("o1", "o0"), [rule(X)], "same identifier"),
        (NUMBER, [rule(between(2, 1))], "below its start"),
    ],
)
def test_a_key_is_never_guessed(bank_of, response, rules, reason):
    with pytest.raises(SimuleeError, match=reason):
        bank_of(qti12(qti12_item(response, *rules)))


def test_passages_stay_with_their_items(bank_of):
    bank = bank_of(
        qti12(
            f'<section title="Poems"><rubric view="Scorer">{material("Secret")}</rubric>'
            f"<presentation_material>{material('A poem')}</presentation_material>",
            qti12_item(lid(), rule(X), ident="a") + "</section>",
            qti12_item("", text="A story", ident="s", question_type="text_only_question"),
            qti12_item(lid(), rule(X), ident="b", parent_stimulus_item_ident="s"),
            qti12_item("", text="Good luck", ident="t", question_type="text_only_question"),
            "<section><selection><sourcebank_ref>elsewhere</sourcebank_ref></selection></section>",
        )
    )
    assert [item.question for item in bank] == ["A poem\n\nWhich?", "A story\n\nWhich?"]
    assert bank.items[0].extra == {"category": "Poems"}
    assert [warning[-7:] for warning in bank.warnings] == ["line 6.", "line 7."]


def test_plain_text_blanks_and_fixed_options(bank_of):
    plain = '<material><mattext texttype="text/plain">&lt;b>x&lt;/b></mattext><matbreak/>'
    plain += "<mattext>next</mattext></material>"
    pinned = lid().replace('"o2"', '"o2" rshuffle="No"')
    first, second = bank_of(
        qti12(
            qti12_item(plain + pinned, rule(X)),
            qti12_item(BLANK + material("is cold."), rule(compare("Oslo")), text="In May"),
        )
    )
    assert (first.question, first.fixed) == ("Which?\n\n<b>x</b>\nnext", ("C",))
    assert second.question == "In May _____ is cold."


def test_an_essay_with_a_solution(bank_of):
    solution = (
        f"<itemfeedback><solutionmaterial>{material('Ice')}</solutionmaterial></itemfeedback>"
    )
    item = qti12_item(BLANK, cc_profile="cc.essay.v0p1").replace("</item>", solution + "</item>")
    assert [(item.type, item.keys) for item in bank_of(qti12(item))] == [("open", ("Ice",))]
