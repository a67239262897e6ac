"""Find the number that an answer line gives, and compare it with the keys.

math-verify parses the arithmetic, but only arithmetic that is known to be small: its timeouts need
the main thread. Its own comparison is not used, as it rounds both sides to six decimal places.
"""

import logging
import math
import re
import threading
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from simulee.scoring import units

_MAX_LINE = 1000
_MAX_EXPRESSION = 100
_MAX_BRACKETS = 10
_MAX_POWER = 1000  # the product of all exponents, which bounds the digits of any result

_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
).split()
_VALUES = dict(zip(_WORDS, [*range(20), *range(20, 100, 10)], strict=True))
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SPELLED = re.compile(rf"\b(?:({'|'.join(_WORDS[20:])})[ -](?=[a-z]))?({'|'.join(_WORDS)})\b")

# Many ways of writing, reduced in order to one.
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)\*\*(?=-?\d)", "^"),
        (r"\{,\}|,\\!", ","),
        (r"\^\{?\\circ\}?|\\[()\[\]!]|\\left|\\right|\\?[$€£¥₹]|\*\*|__|`", ""),
        (r"\\(?:text|mathrm|mbox)\{([^{}]*)\}", r" \1"),
        (r"\\(?:textbf|mathbf)\{([^{}]*)\}", r"\1"),
        (r"(?:\\[,; ]|\s)+", " "),
        (r"\\[dt]frac", r"\\frac"),
        (r"\\frac ?(\d)(\d)", r"\\frac{\1}{\2}"),
        (r"(?<=[\d)]) ?(?:x|\\times|\\cdot|[×·⋅]) ?(?=[\d(]|-\d|\\)|\\times|\\cdot|×", "*"),
        (r"\\div|[÷⁄]|(?<=\d) (?:out of|over) (?=\d)", "/"),
        (r"(?<=\d) minus ", "-"),
        (r"[−–]|\b(?:minus|negative) ", "-"),
        (r"\\approx|≈|\bequals\b", "="),
        (r"= ?- ", "= -"),
        (r" ?(?:\\%|%|per ?cent\b)", "%"),
        (r"π|(?<![a-z\\])pi\b", r"\\pi"),
        (r"(?:√|\\?sqrt) ?(?:\(([^()]*)\)|(\d+(?:\.\d+)?))", r"\\sqrt{\1\2}"),
        *units.SPELLINGS,
        (r"(?<=[a-z])(?<!\\pi) ?\^[{(]?-?\d[})]?", ""),  # the power of another unit
        (r"(?<![\d.,/])[1-9]\d{0,2}(?:[, ]\d{3})+(?![\d/])", lambda m: re.sub("[, ]", "", m[0])),
        (r"(?<![\d.,])(\d+),(\d+)(?!,?\d)", r"\1.\2"),
        (r"(?<=\d) and a half", ".5"),
        (r"(?<![\d.])(\d+) (?:and )?(\d+)/(\d+)", r"(\1+\2/\3)"),
        (r"(?<![\d.])(\d+) ?\\frac\{(\d+)\}\{(\d+)\}", r"(\1+\2/\3)"),
        (rf"(?<=\d) ({'|'.join(_SCALES)})\b", lambda m: f"e{_SCALES[m[1]]}"),
    ]
]
_DECIMAL = r"(?:\d+(?:\.\d+)?|\.\d+)"
_PLAIN = re.compile(rf"[-+]?(?:\d+/\d+|{_DECIMAL}(?:e[-+]?\d{{1,3}})?)")
_ATOM = rf"(?:{_DECIMAL}(?:e[-+]?\d+)*|\\frac|\\sqrt(?:\[\d\])?|\\pi\b)"
_ARITHMETIC = re.compile(
    rf"(?<![\w.])[-+]?(?:[({{][-+]?)*{_ATOM}(?:(?:[-+*/^(){{}} ]|(?<=\d):(?=\d))*{_ATOM})*[)}}]*%?"
)
_EXPONENT = re.compile(r"\^ ?(?:(-?\d+(?:\.\d+)?)|[({](-?\d+(?:[./]\d+)?)[)}])(?![\d.]|[ )}]*\^)")
_ANNOUNCED = re.compile(r"\banswer(?: is\b|:)|\b(?:so|therefore|thus)\b")
_ASIDE = re.compile(r"\b(?:because|since)\b|[.;] |, (?:not|which|as)\b|(?<=[\w%]) \(")
_INCIDENTAL = re.compile(r"\b(?:in|after|for|per|of|with|from|on|at|every|each|all)(?: the)? $")
_NOT_A_VALUE_BEFORE = re.compile(r"(?:\bnot|n't|\bthan|[<>≤≥≠±^]|\\[a-z]+|\b[a-z] ?[-+*/]) ?[({]?$")
_NOT_A_VALUE_AFTER = re.compile(r"[xyz]\b|[a-z] ?[-+^]| ?\^|[+*/] ?[a-z]\b| [-+*/] [a-z]\b|\.\d")
_PARSER = threading.Lock()  # the LaTeX parser's caches are shared between threads


class _Number(NamedTuple):
    value: Fraction | float  # a float only where a root or π leaves no exact value
    percent: bool
    unit: units.Unit | None = None


def matches_number(answer: str, keys: Sequence[str], tolerance: float) -> bool | None:
    """Whether the answer is within `tolerance` of a key; None if it gives no single number."""
    given = _read(answer)
    wanted = [key for key in map(_read, keys) if key is not None]
    if given is None or not wanted:
        return None
    margin = Fraction(str(tolerance))  # 0.1 means a tenth, not the float nearest to it
    for key in wanted:
        value = given.value
        if given.unit and key.unit:
            if given.unit.measures != key.unit.measures:
                continue
            value *= given.unit.size / key.unit.size
        # 25% answers both "what percentage?" (25) and "what share?" (0.25).
        rescaled = value * Fraction(100) ** (key.percent - given.percent)
        if any(_close(each, key.value, margin) for each in (value, rescaled)):
            return True
    return False


def _close(value: Fraction | float, key: Fraction | float, margin: Fraction) -> bool:
    if isinstance(value, float) and not math.isfinite(value):
        return False
    a, b = Fraction(value), Fraction(key)
    if isinstance(value, float) or isinstance(key, float):
        margin += abs(b) / 10**12
    # A third has no exact decimal, so six significant figures of it will do.
    if _ends(value) != _ends(key) and 1 not in (a.denominator, b.denominator):
        margin = max(margin, min(abs(b), Fraction(1)) * Fraction(5, 10**6))
    return abs(a - b) <= margin


def _ends(value: Fraction | float) -> bool:
    """Whether a finite decimal can spell the value."""
    if isinstance(value, float):
        return False
    return pow(10, value.denominator.bit_length(), value.denominator) == 0


@lru_cache(maxsize=4096)
def _read(text: str) -> _Number | None:
    if len(text) > _MAX_LINE:
        return None
    line = _conclusion(_respell(text))
    found = list(_ARITHMETIC.finditer(line))
    main = [m for m in found if not _INCIDENTAL.search(line[: m.start()])] or found
    if any(
        _NOT_A_VALUE_BEFORE.search(line[: m.start()]) or _NOT_A_VALUE_AFTER.match(line, m.end())
        for m in main
    ):
        return None
    numbers = {_number(m[0]) for m in main[:3]}
    number = numbers.pop() if len(numbers) == 1 else None
    return number and number._replace(unit=units.unit_at(line, main[-1].end()))


def _respell(text: str) -> str:
    # NFKC alone would turn 2½ into 21/2 and 3² into 32.
    text = re.sub(r"(?=[¼-¾⅐-⅞])", " ", text)
    text = re.sub(r"[⁻⁰¹²³⁴-⁹]+", r"^{\g<0>}", text)
    text = unicodedata.normalize("NFKC", text).lower().strip()
    if not re.search(r"\d", text):
        text = re.sub(r"\b(?:no|this|that|which) one\b|\bone of\b", "", text)
        text = _SPELLED.sub(lambda m: str(_VALUES.get(m[1], 0) + _VALUES[m[2]]), text)
        # Only whole numbers are read from words: "two thirds" must not become 2.
        if re.search(r"\d[ -](?:half|halves|quarter|third|point|\w+ths?\b(?<!months))", text):
            return ""
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)  # type: ignore[call-overload]
    return text


def _conclusion(line: str) -> str:
    """The part of a line that is neither the working before the answer nor the reasons after."""
    if boxed := re.findall(r"\\boxed ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}", line):
        line = boxed[-1]
    line = _giving_numbers(_ANNOUNCED.split(line))[-1]
    line = _giving_numbers(_ASIDE.split(line))[0]
    if re.search(r"\bor\b.*=", line):  # "x = 2 or x = 3"
        return line
    steps = re.split(r"=|\bis\b(?= [-(\d\\])", line)
    # "1/3 = 0.33" gives its answer exactly, then rounds it.
    if len(steps) > 1 and re.fullmatch(r" ?-?\d+/\d+ ?", steps[-2]):
        exact, rounded = (
            _number(steps[-2].strip()),
            re.match(r" ?(-?\d+\.(\d+))(?!\d*%)", steps[-1]),
        )
        if exact and rounded and round(exact.value, len(rounded[2])) == Fraction(rounded[1]):
            return steps[-2]
    return steps[-1]


def _giving_numbers(parts: list[str]) -> list[str]:
    return [part for part in parts if _ARITHMETIC.search(part)] or [""]


def _number(expression: str) -> _Number | None:
    percent = expression.endswith("%")
    expression = expression.removesuffix("%")
    if expression.count("(") > expression.count(")"):  # "(12 apples)"
        expression = expression.removeprefix("(")
    elif expression.count("(") < expression.count(")"):
        expression = expression.removesuffix(")")
    if len(expression) > _MAX_EXPRESSION:
        return None
    try:
        value = Fraction(expression) if _PLAIN.fullmatch(expression) else _calculate(expression)
        return _Number(value, percent) if math.isfinite(value) else None
    except (ArithmeticError, TypeError, ValueError):
        return None


def _calculate(expression: str) -> Fraction | float:
    latex = re.sub(rf"({_DECIMAL})e\+?(-?\d+)", r"(\1*10^{\2})", expression)
    powers = [max(Fraction(1), abs(Fraction(a or b))) for a, b in _EXPONENT.findall(latex)]
    if (
        len(powers) < latex.count("^")
        or math.prod(powers) > _MAX_POWER
        or latex.count("(") + latex.count("{") > _MAX_BRACKETS
        or re.search(r":|\d \d|\.\d+\.|e[-+]?\d+e", expression)
    ):
        raise ValueError("not small arithmetic")
    latex = _EXPONENT.sub(r"^{\1\2}", latex)
    latex = re.sub(r"(?<=[\d)]) ?(?=\()|(?<=\)) ?(?=\d)", "*", latex)  # or 2(3) is read as 2 + 3

    import math_verify

    config = math_verify.LatexExtractionConfig(
        normalization_config=math_verify.LatexNormalizationConfig(boxed="none")
    )
    with _PARSER:
        logging.getLogger("math_verify.parser").addFilter(_confidential)
        parsed = math_verify.parse(f"${latex}$", [config], "no_fallback", "first_match", 0)
    if not parsed:
        raise ValueError("not arithmetic")
    return _value(parsed[0])


def _confidential(record: logging.LogRecord) -> bool:
    """math-verify logs the text that it fails on, and that would give items away."""
    return False


def _value(node: Any) -> Fraction | float:
    """Evaluate a SymPy tree, with its decimals as the exact fractions that were written."""
    if node.is_Number:
        return Fraction(str(node))
    if node.is_NumberSymbol:
        return float(node)
    parts = [_value(arg) for arg in node.args]
    if node.is_Add:
        return sum(parts)
    if node.is_Mul:
        return math.prod(parts)
    if node.is_Pow:
        return parts[0] ** parts[1]
    raise ValueError("not arithmetic")
