"""Any bank, written in a text format, is read back; any damage to it is survived."""

import csv
import io
import re
import time
from contextlib import suppress

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.errors import SimuleeError
from simulee.items import read_bank

WORDS = ["cat", "é", "x < 3", "a=b", "{1}", "~", "#2", "50%", "A", "b.", '"hi"', "a,b;", "\\", "->"]
TEXTS = st.builds(
    lambda first, rest: " ".join([first, *rest]),
    st.sampled_from(["So", "None", "0.50", "数"]),
    st.lists(st.sampled_from(WORDS), max_size=4),
)
QUESTIONS = st.lists(TEXTS, min_size=2, max_size=6).flatmap(
    lambda options: st.tuples(TEXTS, st.just(tuple(options)), st.integers(0, len(options) - 1))
)
BANKS = st.lists(QUESTIONS, min_size=1, max_size=4)
SEEDED = settings(derandomize=True, deadline=None, max_examples=40)


def lettered(options, key=None):
    return [f"{'*' * (p == key)}{'ABCDEF'[p]}) {option}" for p, option in enumerate(options)]


def aiken(bank):
    return ["\n".join([q, *lettered(o), f"ANSWER: {'ABCDEF'[key]}"]) for q, o, key in bank]


def starred(bank):
    return ["\n".join([f"{n}. {q}", *lettered(o, key)]) for n, (q, o, key) in enumerate(bank, 1)]


def listed(bank):
    keys = [f"{n}. {'abcdef'[key]}" for n, (_, _, key) in enumerate(bank, 1)]
    return [*starred([(q, o, None) for q, o, _ in bank]), "Answers:", *keys]


def gift(bank):
    def escaped(text):
        return re.sub(r"[\\:#={}~]", r"\\\g<0>", text)

    return [
        f"{escaped(q)} {{{' '.join('~='[p == key] + escaped(t) for p, t in enumerate(o))}}}"
        for q, o, key in bank
    ]


def delimited(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().splitlines()


def blackboard(bank):
    def fields(options, key):
        return [
            f for p, o in enumerate(options) for f in (o, "correct" if p == key else "incorrect")
        ]

    return delimited([["MC", q, *fields(o, key)] for q, o, key in bank], "\t")


def d2l(bank):
    rows = []
    for question, options, key in bank:
        rows += [["NewQuestion", "MC"], ["QuestionText", question]]
        rows += [["Option", 100 * (p == key), option] for p, option in enumerate(options)]
    return delimited(rows, ",")


WRITERS = [aiken, starred, listed, gift, blackboard, d2l]


def assert_same(found, bank):
    assert [(i.question, i.options, i.letters.index(*i.keys)) for i in found] == bank
    assert not found.skipped


@pytest.mark.parametrize("write", WRITERS)
@SEEDED
@given(BANKS, st.sampled_from(["\n", "\n\n"]), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_text(read, write, bank, gap, newline, bom):
    text = "\ufeff" * bom + gap.join(write(bank)).replace("\n", newline)
    assert_same(read(text, "bank.txt"), bank)


@settings(SEEDED, max_examples=10)
@given(BANKS, st.sampled_from([aiken, starred, listed]), st.booleans())
def test_word(tmp_path_factory, bank, write, soft_breaks):
    document = docx.Document()
    for text in write(bank) if soft_breaks else "\n".join(write(bank)).split("\n"):
        document.add_paragraph(text)
    document.save(path := tmp_path_factory.mktemp("word") / "bank.docx")
    assert_same(read_bank(path), bank)


DEBRIS = [*'\n\t{}=~#%*":,\\', "", "::", "\n\n", "\nA. ", "\n1. ", "\nAnswers:\n", "\nType: E\n"]
DEBRIS += ["\nANSWER:", "{#", "[html]", "<p>", "\n$CATEGORY:", "\n@ ", "\n//", "\nTitle:"]
CUTS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(DEBRIS)), max_size=6)


@pytest.mark.parametrize("write", WRITERS)
@settings(SEEDED, max_examples=60)
@given(BANKS, CUTS)
def test_damage(read, write, bank, cuts):
    text = "\n".join(write(bank))
    for share, length, debris in cuts:
        place = int(share * len(text))
        text = text[:place] + debris + text[place + length :]
    with suppress(SimuleeError):
        assert all(item.question and item.keys for item in read(text, "bank.txt"))


@pytest.mark.parametrize("name", ["gift", "aiken", "blackboard", None])
@pytest.mark.parametrize(
    "unit", [" ", "{", "{=", '"', "<p ", "*", "1. a ", "A. x\n", "1. x\n", "::"]
)
def test_repetition_does_not_blow_up(read, name, unit):
    start = time.process_time()
    with suppress(SimuleeError):
        read(f"Answers:\nMC\tQ {{={unit * (40_000 // len(unit))}x}}", "bank.txt", format=name)
    assert time.process_time() - start < 2
