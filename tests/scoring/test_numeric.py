import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.scoring.numeric import matches_number

seeded = settings(derandomize=True, deadline=None, max_examples=60)

FORMS = {
    "5/4": ["1 1/4", "1.25", r"\frac{5}{4}", r"$1\dfrac{1}{4}$", "1¼", "1,25", "10/8", "125%"],
    "-3/2": ["-1 1/2", "−1.5", "-1½", r"-\frac{3}{2}", "negative 1.5", "-$1.50", "x = - 1.5"],
    "0.5": ["½", ".5", "50 percent", "1 out of 2", "2^-1", r"\frac12", "(1/2)", "5e-1"],
    "1200": ["1,200", "1 200", r"\$1{,}200", "1.2e3", "1.2 × 10³", "1.2 thousand", "1,200.00"],
    "18": [
        "$18",
        "18 dollars",
        "She makes $18 in 2 days.",
        "After 3 days she has 18.",
        "18 (9 × 2)",
        "18, because 20 - 2 = 18 and 2 is spare",
        "18. She had 20 at first.",
        "9 + 9, so the answer is 18",
        "eighteen",
        "1/2 of 36 is 18",
        "18, not 20",
        "2(9)",
        "(18 eggs)",
    ],
    "12": [
        "12 cm^2",
        "12cm²",
        "12 m2",
        "12 m/s",
        r"12 \text{ cm}^2",
        r"12^\circ",
        "3 × 4 = 12",
        "3 x 4",
        "**12**",
        "*12*",
        "12!",
        "x = 12",
        r"\(\boxed{12}\)",
        r"\sqrt{144}",
        "√144",
        "012",
    ],
    "25": ["25%", "twenty-five", "5²", "5**2"],
    "25%": ["25", "0.25", "1/4", r"25\%"],
    "1/3": ["0.333333", "1/3 ≈ 0.33"],
    "0.3": ["0.1 + 0.2"],
    r"2\pi": ["2π", "6.283185"],
    "0": ["0", "zero", "-0.0"],
}


@pytest.mark.parametrize(("key", "answer"), [(k, a) for k, forms in FORMS.items() for a in forms])
def test_equivalent_forms_match(key, answer):
    assert matches_number(answer, [key], 0) is True


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        ("2 2/3", "2"),
        ("2½", "21/2"),
        ("3²", "32"),
        ("-4", "4"),
        ("3 × 4 = 13", "12"),
        ("12 cm^2", "2"),
        ("0.0000001", "0.0000002"),
        ("1e-30", "0"),
        ("1/30000000", "0.00000002"),
        ("1000000000000000001", "1000000000000000000"),
        ("0.33", "1/3"),
        ("0.25%", "25%"),
        ("5 million", "5"),
        ("99999999!", "1"),
    ],
)
def test_other_numbers_are_wrong(answer, key):
    assert matches_number(answer, [key], 0) is False


@pytest.mark.parametrize(
    "answer",
    [
        *["", "I don't know", "2 or 3", "x = 3 or x = 2", "1, 2, 3", "not 2", "more than 2", "2x"],
        *["x + 2", "2:30", "2 hours 30 minutes", "two thirds", "2/0", "1 + 1 =", r"\log 2", "2^n"],
        *["9^9^9^9", "9**9**9**9", "((9^999)^999)^999", "1e999999999", r"\sqrt{-4}", "9" * 5000],
        *["one hundred twenty", "No one knows", "2e1e1"],
        "(" * 45 + "2" + ")" * 45,
    ],
    ids=lambda answer: answer[:20],
)
def test_a_line_without_one_readable_number_is_unparsed(answer):
    assert matches_number(answer, ["2"], 0) is None


def test_any_key_will_do():
    assert matches_number("-3", ["3", "-3"], 0) is True


@seeded
@given(st.decimals(-1000, 1000, places=3), st.decimals(0, 10, places=3), st.sampled_from([1, -1]))
def test_tolerance_is_inclusive_and_exact(key, tolerance, side):
    edge = key + side * tolerance
    beyond = edge + side * Decimal("1e-15")
    assert matches_number(f"{edge:f}", [str(key)], float(tolerance)) is True
    assert matches_number(f"{beyond:f}", [str(key)], float(tolerance)) is False


@seeded
@given(st.integers(1, 99), st.integers(1, 99), st.integers(1, 99))
def test_a_mixed_number_is_its_improper_fraction(whole, top, bottom):
    key = f"{whole * bottom + top}/{bottom}"
    assert matches_number(f"{whole} {top}/{bottom}", [key], 0) is True


@seeded
@given(st.lists(st.sampled_from([*"0919.,^!(){}/*-+e% =½²π", r"\frac", r"\sqrt"]), max_size=20))
def test_a_line_is_unreadable_or_equals_itself(pieces):
    line = "".join(pieces)
    assert matches_number(line, [line], 0) is not False


def test_works_off_the_main_thread():
    with ThreadPoolExecutor(4) as pool:
        marks = pool.map(lambda n: matches_number(f"{n} 1/4", [f"{n}.25"], 0), range(700, 708))
    assert list(marks) == [True] * 8


def test_text_is_never_run(tmp_path):
    made = tmp_path / "made"
    assert not matches_number(f"$open({str(made)!r}, 'w')$", ["-7"], 0)
    assert not made.exists()


def test_nothing_is_logged(caplog, capsys):
    with caplog.at_level(logging.DEBUG):
        assert matches_number(r"\frac{4711}{", [r"\frac{4712}{3}"], 0) is None
    assert caplog.text == ""
    assert capsys.readouterr() == ("", "")


def test_plain_numbers_load_no_parser():
    code = (
        "import sys; from simulee.scoring.numeric import matches_number as m;"
        "assert m('$1,200.50', ['1200.5'], 0) and 'sympy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("answer", "key", "right"),
    [
        ("12 cm", "12 m", False),
        ("12 kg", "12 m", False),
        ("1200cm", "12 metres", True),
        ("12", "12 m", True),
        ("12 cm", "12", True),
        ("12 marbles", "12 m", True),
        ("20000 cm²", "2 square metres", True),
        ("200 cm^2", "2 m^2", False),
        ("500 cm^3", "0.5 L", True),
        ("10 m/s", "36 km per hour", True),
        ("36 m/s", "36 km/h", False),
        ("9.8 m s^-2", "9.8 m/s²", True),
        ("60 km an hour", "60 km/h", True),
        ("1000 kg m^-3", "1000 kg/m^3", True),
        ("5 m·s⁻¹", "5 m/s", True),
        ("24 cm square", "24 cm²", True),
        ("m^2 + 3", "3", None),
        ("3 g/mol", "3 g", True),
        ("90 minutes", "1.5 hours", True),
    ],
)
def test_known_units_are_converted(answer, key, right):
    assert matches_number(answer, [key], 0) is right
