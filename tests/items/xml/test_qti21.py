import pytest

from simulee.errors import SimuleeError
from simulee.items.item import Unsupported
from tests.items.xml.writers import choices, qti21

BLANK = '<p>It is <textEntryInteraction responseIdentifier="R"/> cm.</p>'
MAPPED = '<responseProcessing template="rptemplates/map_response"/>'
R, CORRECT = '<variable identifier="R"/>', '<correct identifier="R"/>'


def value(text):
    return f"<baseValue>{text}</baseValue>"


def rules(*branches):
    written = "".join(
        f'<responseIf>{test}<setOutcomeValue identifier="SCORE">{value(points)}</setOutcomeValue>'
        "</responseIf>"
        for test, points in branches
    )
    return f"<responseProcessing>{written}</responseProcessing>"


def picks(option):
    return f"<match>{R}{value(option)}</match>"


@pytest.mark.parametrize(
    ("correct", "options", "keys"),
    [
        (["o1"], {}, "B"),
        (["o1"], {"mapping": {"o0": 1}}, "B"),  # a mapping that nothing uses
        ([], {"mapping": {"o0": 1, "o1": 2}}, "B"),
        ([], {"more": rules((picks("o0"), 0.5), (picks("o1"), 1), (picks("o2"), 0))}, "B"),
        (["o1"], {"more": rules((picks("o0"), 1), ("<customOperator/>", 2))}, "B"),
        (["o2", "o0"], {"several": True}, "AC"),
        (["o0"], {"several": True, "mapping": {"o0": 2, "o1": 1}, "more": MAPPED}, "A"),
        ([], {"several": True, "mapping": {"o0": 2, "o1": -1, "o2": 1}}, "AC"),
    ],
)
def test_choices(bank_of, correct, options, keys):
    [item] = bank_of(qti21(choices(), correct, **options))
    assert (item.question, item.options, item.keys) == ("Which?", tuple("xyz"), tuple(keys))


@pytest.mark.parametrize(
    ("test", "key", "tolerance"),
    [
        (f"<match>{R}{CORRECT}</match>", "200", 0),
        (f'<equal toleranceMode="absolute" tolerance="0.5">{R}{CORRECT}</equal>', "200", 0.5),
        (f'<equal toleranceMode="relative" tolerance="5 10">{R}{CORRECT}</equal>', "205", 15),
        (f'<equalRounded figures="2">{R}{CORRECT}</equalRounded>', "200", 5),
        (f"<and><gte>{R}{value(198)}</gte><gt>{value(202)}{R}</gt></and>", "200", 2),
    ],
)
def test_tolerances(bank_of, test, key, tolerance):
    [item] = bank_of(qti21(BLANK, ["200"], base="float", more=rules((test, 1))))
    assert (item.question, item.keys, item.tolerance) == ("It is _____ cm.", (key,), tolerance)


def test_short_answers_with_partial_credit(bank_of):
    mapping = {"ten": 2, "Ten": 2, "tin": 1}
    bank = bank_of(qti21(BLANK, ["ten"], base="string", mapping=mapping, more=MAPPED))
    assert [(item.type, item.keys) for item in bank] == [("short_text", ("ten", "Ten"))]
    assert "partial credit" in bank.warnings[0]


def test_feedback_and_notes_for_scorers_do_not_give_the_key_away(bank_of):
    body = '<rubricBlock view="scorer">B</rubricBlock><rubricBlock view="candidate tutor">Think.'
    body += "</rubricBlock>" + choices(["x", "y<feedbackInline>Right</feedbackInline>!"])
    [item] = bank_of(qti21(body, ["o1"]))
    assert (item.question, item.options) == ("Think.\n\nWhich?", ("x", "y!"))


@pytest.mark.parametrize(
    ("body", "more", "word"),
    [
        ("<orderInteraction/>", "", "ordering"),
        ("<p><inlineChoiceInteraction/></p>", "", "dropdown"),
        (BLANK * 2, "", "multiple-blank"),
        (BLANK + choices(), "", "multi-part"),
        (choices(), "<templateDeclaration/>", "calculated"),
        (choices(), rules(("<customOperator/>", 1)), "custom-scored"),
        ('<p>Why?</p><extendedTextInteraction responseIdentifier="R"/>', "", "essay"),
    ],
)
def test_what_cannot_be_sat(bank_of, body, more, word):
    [skipped] = bank_of(qti21(body, more=more)).skipped
    assert isinstance(skipped, Unsupported)
    assert word in skipped.reason


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        (qti21(choices(), ["o7"]), "names no option"),
        (qti21(choices(), ["o0"], mapping={"o1": 1}, more=MAPPED), "not what its scoring rewards"),
        (qti21('<object type="text/html" data="p.html"/>' + choices(), ["o0"]), "whole package"),
        ("<assessmentTest/>", "whole package"),
    ],
    ids=lambda value: value[:12],
)
def test_faults(bank_of, item, reason):
    with pytest.raises(SimuleeError, match=reason):
        bank_of(item)


def test_version_3(bank_of):
    [item] = bank_of(
        """<qti-assessment-item identifier="v3">
        <qti-response-declaration identifier="R" cardinality="single" base-type="identifier">
          <qti-correct-response><qti-value>b</qti-value></qti-correct-response>
        </qti-response-declaration>
        <qti-item-body><qti-choice-interaction response-identifier="R" max-choices="1">
          <qti-prompt>Which?</qti-prompt>
          <qti-simple-choice identifier="a">x</qti-simple-choice>
          <qti-simple-choice identifier="b" fixed="true">y</qti-simple-choice>
        </qti-choice-interaction></qti-item-body></qti-assessment-item>"""
    )
    assert (item.id, item.options, item.keys, item.fixed) == ("v3", ("x", "y"), ("B",), ("B",))
