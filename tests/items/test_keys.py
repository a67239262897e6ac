import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.errors import SimuleeError
from simulee.items import ItemType

CITIES = ["Rome", "Paris", "Oslo", "Bern"]
EVENS = ["2", "4", "6", "8"]


def items(*keys, options=CITIES):
    return [{"question": "Which?", "options": options, "answer": key} for key in keys]


def keys_of(bank):
    return ["".join(item.keys) for item in bank]


@pytest.mark.parametrize(
    "key", ["B", "b", "(B)", "B)", " b. ", "Option B", "Paris", "PARIS", "B. Paris", ["B"], "Ｂ"]
)
def test_one_key(read, key):
    assert keys_of(read(items(key))) == ["B"]


@pytest.mark.parametrize(
    "key", ["A,C", "c; a", "A|C", "A and C", "AC", ["A", "C"], '["A", "C"]', "Rome|Oslo"]
)
def test_several_keys(read, key):
    [item] = read(items(key))
    assert (item.type, item.keys) == (ItemType.MULTIPLE_KEYS, ("A", "C"))


@pytest.mark.parametrize("key", ["E", "Lima", "B. Oslo", "A,E", "BAD", 9, -1, 1.5])
def test_a_key_that_names_no_option(read, key):
    bank = read(items("A", key))
    assert keys_of(bank) == ["A"]
    assert "names no option" in bank.skipped[0].reason


def test_a_key_typed_with_other_accents_and_apostrophes(read):
    assert keys_of(read(items("l’e\u0301te\u0301", options=["x", "l'été"]))) == ["B"]


def test_numbers_that_could_count_from_0_or_1(read):
    with pytest.raises(SimuleeError, match=r"line 1: .*'Paris'.*'Rome'.*from-0 or --keys from-1"):
        read(items(1, 2))
    assert keys_of(read(items(1, 2), keys="from-0")) == ["B", "C"]
    assert keys_of(read(items(1, 2), keys="from-1")) == ["A", "B"]


def test_the_bank_settles_where_counting_starts(read):
    assert keys_of(read(items(2, 0))) == ["C", "A"]
    assert keys_of(read(items(2, "4.0"))) == ["B", "D"]
    with pytest.raises(SimuleeError, match="could mean"):
        read(items(2, 1, 0, 4))


def test_a_stray_key_does_not_change_the_count(read):
    bank = read(items(0, 0, 0, 0, 2, 4))
    assert keys_of(bank) == ["A", "A", "A", "A", "C"]
    assert "counting from 0" in bank.skipped[0].reason


def test_numbered_columns_settle_it(read):
    table = "question,Option 1,Option 2,Option 3,answer\nWhich?,x,y,z,2\n"
    assert keys_of(read(table)) == ["B"]
    bank = read(table + "And?,x,y,z,0\n")
    assert keys_of(bank) == ["C", "A"]
    assert "counted from 0" in bank.warnings[0]


def test_a_number_that_is_also_an_option(read):
    with pytest.raises(SimuleeError, match="--keys from-1 or --keys text"):
        read("question,choice1,choice2,choice3,answer\nWhich?,2,4,6,2\n")
    assert keys_of(read(items(2, options=EVENS), keys="text")) == ["A"]
    assert keys_of(read(items(2, 8, options=EVENS))) == ["A", "D"]


def test_a_mistyped_option_is_not_taken_for_a_position(read):
    bank = read(items(6, 8, 6, 8, 3, options=EVENS))
    assert [skip.where for skip in bank.skipped] == ["line 5"]


def test_a_few_doubts_cost_only_their_items(read):
    bank = read(items("A", "B", 2))
    assert len(bank) == 2
    assert "--keys from-1" in bank.skipped[0].reason


def test_options_that_are_letters(read):
    groups = ["O", "A", "B", "AB"]
    assert keys_of(read(items("A", "O", "AB", options=groups))) == ["B", "A", "D"]
    assert keys_of(read(items("A", "C", options=groups))) == ["A", "C"]
    assert "--keys text" in read(items("A", options=groups)).warnings[0]


def test_true_false_keys_among_others(read):
    truth = items("F", True, options=["TRUE", "FALSE"])
    assert keys_of(read(items(*"ABCDABCD") + truth))[-2:] == ["B", "A"]
    assert keys_of(read(items(1) + truth, keys="from-0")) == ["B", "B", "A"]


def test_an_unknown_style(read):
    with pytest.raises(SimuleeError, match="from-0"):
        read(items("A"), keys="zero")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.data(), st.sampled_from(["letter", "from-0", "from-1", "text"]))
def test_a_key_names_its_option_across_gaps_or_is_doubted(read, data, style):
    cells = data.draw(st.permutations(["", "", "1", "2", "3", "x"]))
    place = data.draw(st.sampled_from([i for i, cell in enumerate(cells) if cell]))
    key = {"letter": "ABCDEF"[place], "from-0": place, "from-1": place + 1, "text": cells[place]}
    table = f"question,A,B,C,D,E,F,answer\nWhich?,{','.join(cells)},{key[style]}\n"
    [item] = read(table, keys=style)
    assert item.options[item.letters.index(item.keys[0])] == cells[place]
    try:
        assert read(table).items == (item,)
    except SimuleeError as error:
        assert f"--keys {style}" in str(error)
