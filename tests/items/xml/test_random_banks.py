"""Any bank that is written comes back the same, and any damage to one gets a message."""

from contextlib import suppress
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from simulee.errors import SimuleeError
from tests.items.xml import writers as w

WORDS = st.text("abXY019<>&\"'|\\${}=é中😀", min_size=1, max_size=6)
TEXTS = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)


@st.composite
def questions(draw):
    options = draw(st.lists(TEXTS, min_size=2, max_size=6))
    keys = draw(st.sets(st.integers(0, len(options) - 1), min_size=1))
    return draw(TEXTS), options, sorted(keys)


def as_moodle(number, text, options, keys):
    answers = [(escape(o), 100 / len(keys) * (n in keys)) for n, o in enumerate(options)]
    single = f"<single>{len(keys) == 1}</single>".lower()
    return w.moodle(w.moodle_question("multichoice", answers, single, f"<p>{escape(text)}</p>"))


def as_qti12(number, text, options, keys):
    tests = [w.compare(f"o{n}") for n in range(len(options))]
    wanted = "".join(test if n in keys else f"<not>{test}</not>" for n, test in enumerate(tests))
    response = w.lid(map(escape, options), "Multiple" if keys[1:] else "Single")
    rule = w.rule(f"<and>{wanted}</and>")
    return w.qti12(w.qti12_item(response, rule, text=escape(text), ident=number))


def as_qti21(number, text, options, keys):
    body = w.choices(map(escape, options), escape(text))
    return w.qti21(body, [f"o{key}" for key in keys], ident=number, several=len(keys) > 1)


@pytest.mark.parametrize("write", [as_moodle, as_qti12, as_qti21])
@settings(max_examples=40)
@given(st.lists(questions(), min_size=1, max_size=4))
def test_choices_come_back(bank_of, write, written):
    bank = bank_of({f"{n}.xml": write(n, *question) for n, question in enumerate(written)})
    keys = [["ABCDEF".index(key) for key in item.keys] for item in bank]
    assert [(i.question, list(i.options), k) for i, k in zip(bank, keys, strict=True)] == written


@settings(max_examples=40)
@given(st.decimals(-999, 999, places=3), st.decimals(0, 9, places=2))
def test_numbers_come_back(bank_of, key, margin):
    ends = w.compare(key - margin, "vargte") + w.compare(key + margin, "varlte")
    answer = (str(key), 100, f"<tolerance>{margin}</tolerance>")
    files = {
        "a.xml": w.moodle(w.moodle_question("numerical", [answer])),
        "b.xml": w.qti12(w.qti12_item("<response_num/>", w.rule(ends))),
    }
    read = [(float(item.keys[0]), item.tolerance) for item in bank_of(files)]
    assert read == [(float(key), float(margin))] * 2


ROUNDED = (
    '<responseProcessing><responseIf><equalRounded figures="2"><variable identifier="R"/><correct/>'
    '</equalRounded><setOutcomeValue identifier="SCORE"><baseValue>1</baseValue></setOutcomeValue>'
    "</responseIf></responseProcessing>"
)
SAMPLES = [
    *(
        write(1, "Which?", ["x", "y", "z"], keys)
        for write in (as_moodle, as_qti12, as_qti21)
        for keys in ([1], [0, 2])
    ),
    *(
        w.moodle(w.moodle_question(kind, [("1", 100), ("false", 0)]))
        for kind in ("truefalse", "numerical", "shortanswer")
    ),
    w.qti12(w.qti12_item("<response_num/>", w.rule(w.compare(1)))),
    w.qti21('<textEntryInteraction responseIdentifier="R"/>', ["1"], base="float", more=ROUNDED),
    w.qti21(w.choices(), mapping={"o0": 1, "o1": 0}),
]


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_any_element_may_be_missing_doubled_or_wrong(bank_of, sample):
    def spoil(value):
        return lambda element: (
            element.attrib.update(dict.fromkeys(element.attrib, value)),
            setattr(element, "text", value),
        )

    changes = [
        lambda element: element.getparent().remove(element),
        lambda element: element.addnext(etree.fromstring(etree.tostring(element))),
        lambda element: element.clear(),
        *map(spoil, ["", "-9e999", "9e999", "NaN"]),
    ]
    for place in range(1, len(list(etree.fromstring(sample).iter()))):
        for change in changes:
            root = etree.fromstring(sample)
            change(list(root.iter())[place])
            with suppress(SimuleeError):
                bank_of(etree.tostring(root))


@settings(max_examples=300)
@given(st.booleans(), st.integers(0, 600), st.integers(0, 3), st.binary(max_size=3))
def test_any_bytes_may_be_damaged(bank_of, is_zip, start, length, noise):
    data = w.zipped({"a.xml": SAMPLES[2]}) if is_zip else SAMPLES[2].encode()
    with suppress(SimuleeError):
        bank_of(data[:start] + noise + data[start + length :], "a.zip" if is_zip else "a.xml")
