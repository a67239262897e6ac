"""Names and numbers as people type them."""

import re
import unicodedata

BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "."}  # for a number

DECIMAL_COMMA = re.compile(r"[-+−]?(0,\d+|\d+,(\d{1,2}|\d{4,}))\s?[%€]?")  # but not 1,234
_LARGEST = 1e100  # so that sums of squares stay finite
_HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def column_name(text: str) -> str:
    """Normalise a header: "P Correct" becomes "p_correct"."""
    text = re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFKC", text)).casefold()
    return re.sub(r"[\s_\-\u2010-\u2015]+", "_", text).strip("_:*")


def half_width(text: str) -> str:
    """Undo an East Asian keyboard's wide forms. NFKC would also turn 10² into 102."""
    return text if text.isascii() else text.translate(_HALF_WIDTH)


def parse_number(text: str) -> float:
    """Read a cell such as `0.45`, `0,45` or `45%`. Raise ValueError if it is not one number."""
    cell = half_width(str(text)).strip().replace("\u2212", "-")
    digits = re.sub(r"(?<=\d)[\s'](?=\d{3}(?!\d))", "", cell.removesuffix("%").rstrip())
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(
            f"{cell!r} is ambiguous: write {digits.replace(',', '')} or {digits.replace(',', '.')}"
        )
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+", digits):
        digits = digits.replace(".", "")
    digits = digits.replace(",", ".")
    if not re.fullmatch(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", digits):
        raise ValueError(f"{cell[:40]!r} is not a number")
    if abs(number := float(digits)) > _LARGEST:
        raise ValueError(f"{cell[:40]!r} is too large")
    return number / 100 if cell.endswith("%") else number
