"""Telling scores from choices, and turning points into shares."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from simulee.answers.cells import Cell, Sheet, mostly
from simulee.answers.choices import PAIRED
from simulee.answers.words import is_filled, plain, points
from simulee.items import Item, ItemType

_CODE = re.compile(r"[6-9]|9+[5-9]|6+|7+|8+")  # surveys' ways to say "missing"


def scored_items(
    sheet: Sheet, cells: list[Cell], items: Mapping[str, Item], keys: Mapping[str, str]
) -> set[str]:
    """The items whose cells are scores, in a table that does not say."""
    filled = [cell for cell in cells if is_filled(cell.response)]
    numeric = [cell for cell in filled if points(cell.response) is not None]
    with_numbers = {cell.item for cell in numeric}
    with_words = {cell.item for cell in filled if points(cell.response) is None}
    # Not all, so that a slip among scores is reported as one.
    if mostly(numeric, filled, 0.8) and _are_scores(sheet, numeric, items, keys):
        return {*sheet.items} - (with_words - with_numbers)

    def by_hand(name: str) -> bool:
        """Among answers, numbers that no key can mark."""
        if name in items:
            return items[name].type is ItemType.OPEN
        return bool(keys and with_words) and name not in keys

    unused = {*sheet.items} - with_numbers - with_words
    return unused | set(filter(by_hand, with_numbers - with_words))


def _are_scores(
    sheet: Sheet, cells: list[Cell], items: Mapping[str, Item], keys: Mapping[str, str]
) -> bool:
    marked = [item for item in items.values() if item.type is not ItemType.OPEN]
    if all(plain(cell.response) in PAIRED for cell in cells):  # TRUE and FALSE, or yes and no
        verdict = _words_are_scores(marked, keys)
    elif (items and not marked) or _fit_maxima(sheet, cells, bool(marked or keys)):
        verdict = True
    else:
        verdict = _numbers_are_scores(cells, marked, keys)
    if verdict is None:
        example = max(cells, key=lambda cell: points(cell.response) or 0)
        raise sheet.fault(
            example,
            f"cells such as {example.response!r} could be scores or answers. For scores, add "
            "--values scores. For answers, give --key or --bank, with --values from-1 or from-0 "
            "(the number of the first option) or --values text",
        )
    return verdict


def _fit_maxima(sheet: Sheet, cells: list[Cell], keyed: bool) -> bool:
    """Stated maxima mean scores, unless a key could mark the numbers that exceed them."""
    tops = ((cell, points(sheet.maxima.get(cell.item, ""))) for cell in cells)
    beyond = any(top and (points(cell.response) or 0) > top for cell, top in tops)
    return bool(sheet.maxima) and not (keyed and beyond)


def _words_are_scores(items: list[Item], keys: Mapping[str, str]) -> bool | None:
    if keys and all(plain(key) in PAIRED for key in keys.values()):
        return False
    if items and all(plain(text) in PAIRED for i in items for text in i.options or i.keys):
        return False if keys else None
    return True


def _numbers_are_scores(
    cells: list[Cell], items: list[Item], keys: Mapping[str, str]
) -> bool | None:
    """None where both readings are believable."""
    values: defaultdict[str, set[float]] = defaultdict(set)
    for cell in cells:
        if (value := points(cell.response)) is not None and not _is_code(value):
            values[cell.item].add(value)
    seen = set().union(*values.values())
    right_or_wrong = sum(own <= {0, 1} for own in values.values())
    numbered = {points(key) for key in keys.values()} - {None, 1}
    if numbered and (numbered == {0} or not seen <= {0, 1}):  # the key is in the cells' terms
        return False
    if seen == {1} or (0 in seen and right_or_wrong > len(values) / 2):
        return True
    if items or keys:
        return None if 0 in seen and max(seen) <= 5 else False
    # With a decimal comma, "1,3" could as well be two ticks.
    fractions = any((points(c.response) or 0) % 1 and "," not in c.response for c in cells)
    return True if fractions or (0 in seen and max(seen) <= 2) else None


def _is_code(value: float) -> bool:
    return value < 0 or bool(_CODE.fullmatch(f"{value:g}"))


def shares(sheet: Sheet, name: str, cells: Collection[Cell]) -> tuple[dict[str, float], float]:
    """One item's scores as shares of its maximum, under their text; and that maximum."""
    stated = points(sheet.maxima.get(name, ""))
    values: dict[str, float] = {}
    scored = [cell for cell in cells if is_filled(cell.score)]
    for cell in scored:
        if (value := points(cell.score)) is None:
            raise sheet.fault(
                cell,
                f"{cell.score!r:.60} is not a score. Write a number, NA (not given) or omit. If "
                "the column holds something else, say what with --column ROLE=NAME",
            )
        # "50%" and "right" are shares already, not points.
        is_share = cell.score.endswith("%") or not any(map(str.isdigit, cell.score))
        values[cell.score] = value * stated if stated and is_share else value
    top = stated or _highest(set(values.values()))
    for cell in scored:
        if not 0 <= values[cell.score] <= top:
            raise sheet.fault(
                cell,
                f"the score {cell.score} is outside 0 to {top:g}. If it is a code, replace it with "
                "NA (not given) or omit. If it is a score, state the item's maximum, in a row or "
                'column named "max points", and raise any negative score to 0',
            )
    return {text: value / top for text, value in values.items()}, top


def _highest(values: set[float]) -> float:
    """The top score, short of any code or slip: a 9 is believable above a 5, but not above a 1."""
    if sorted(values)[:-1] == [0, 1] and max(values) > 3:
        return 1
    top = max((value for value in values if not _is_code(value)), default=0)
    for value in sorted(values):
        top = value if top < value <= 2 * top else top
    return max(top, 1)
