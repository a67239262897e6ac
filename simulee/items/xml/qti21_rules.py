"""A QTI 2 item's key. It may be declared, mapped to points or written into rules, or all three."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from lxml.etree import _Element as Element

from simulee.items import credit
from simulee.items.credit import Key, Span, number
from simulee.items.draft import CannotSit, Unusable
from simulee.items.kinds import unsupported_type
from simulee.items.xml.safe_xml import text_of

_MAXIMUM = Decimal(10**6)  # stands for MAXSCORE, which nothing exceeds
_EQUALITIES = ("match", "stringMatch", "equal", "equalRounded")
_SUMS = ("sum", "variable", "baseValue")
_BOUNDS = ("gte", "gt", "lte", "lt")


class _Answer(NamedTuple):
    value: str | Span
    points: Decimal
    test: Element | None = None  # the comparison, which holds any tolerance


def option_credits(
    item: Element, interaction: Element, ids: list[str]
) -> tuple[list[Decimal], bool]:
    """The credit for each option, and whether several may be chosen."""
    response = _Response(item, interaction)
    several = response.declaration.get("cardinality") == "multiple"
    # Some tools declare every response as multiple, and then allow only one choice.
    several &= interaction.get("maxChoices") != "1" or len(response.correct) > 1
    answers = response.answers(several)
    credit.check_options(ids, [str(answer.value) for answer in answers if answer.points > 0])
    points = {answer.value: answer.points for answer in reversed(answers)}
    otherwise = number(response.mapping.get("defaultValue", "0")) if response.mapped else Decimal(0)
    credits = [points.get(name, otherwise) for name in ids]
    best = max(credits, default=0)
    rewarded = {n for n, c in zip(ids, credits, strict=True) if c > 0 and (several or c == best)}
    if not rewarded.issuperset(response.correct):
        raise Unusable("its correct response is not what its scoring rewards; mend one of them")
    if several and response.correct:  # a mapping may also give something for a near miss
        correct = set(response.correct)
        credits = [Decimal(name in correct) for name in ids]
    return credits, several


def written_key(item: Element, interaction: Element) -> Key:
    response = _Response(item, interaction)
    if response.declaration.get("cardinality", "single") != "single":
        raise unsupported_type(credit.BLANKS)
    answers = response.answers(several=False)
    if response.declaration.get("baseType") in ("float", "integer"):
        return credit.numeric_key([(_span(answer), answer.points) for answer in answers])
    return credit.text_key([(str(answer.value), answer.points) for answer in answers])


def extended_key(item: Element, interaction: Element) -> Key:
    response = _Response(item, interaction)
    if response.mapped or response.declaration.get("baseType") in ("float", "integer"):
        return written_key(item, interaction)
    return credit.essay_key("\n".join(response.correct))


class _Response:
    def __init__(self, item: Element, interaction: Element) -> None:
        self.item, self.name = item, interaction.get("responseIdentifier")
        declared = {d.get("identifier"): d for d in item.iterchildren("responseDeclaration")}
        if self.name not in declared:
            raise Unusable("its response is not declared; export it again")
        self.declaration = declared[self.name]
        values = self.declaration.iterfind("correctResponse/value")
        self.correct = list(filter(None, map(text_of, values)))
        self.mapping = self.declaration.find("mapping[mapEntry]")
        templates = " ".join(rules.get("template", "") for rules in item.iter("responseProcessing"))
        used = "map_response" in templates or item.find(".//mapResponse") is not None
        self.mapped = self.mapping is not None and (used or not self.correct)

    def answers(self, several: bool) -> list[_Answer]:
        """Go by what the platform would score, and failing that by what is declared correct."""
        if self.mapped:
            return [
                _Answer(entry.get("mapKey", "").strip(), number(entry.get("mappedValue", "")))
                for entry in self.mapping.iterchildren("mapEntry")
            ]
        try:
            if several and not self.correct and self.item.find(".//responseIf") is not None:
                raise unsupported_type(credit.OWN_RULES)
            if not several and (scored := list(self._scored())):
                return scored
        except CannotSit:
            if not self.correct:
                raise
        test = next(self.item.iter("equal", "equalRounded"), None)
        return [_Answer(value, Decimal(1), test) for value in self.correct]

    def _scored(self) -> Iterator[_Answer]:
        for branch in self.item.iter("responseIf", "responseElseIf"):
            for change in branch.iterchildren("setOutcomeValue"):
                if not re.fullmatch("(que_)?score", change.get("identifier", ""), re.I):
                    continue
                if any(part.tag not in _SUMS for part in change.iterdescendants()):
                    raise unsupported_type(credit.OWN_RULES)
                value = next(change.iter("baseValue"), None)
                points = Decimal(0) if value is None else number(text_of(value))
                if change.find(".//variable[@identifier='MAXSCORE']") is not None:
                    points = _MAXIMUM
                if points > 0:
                    yield from self._meeting(branch[0], points)

    def _meeting(self, test: Element, points: Decimal) -> Iterator[_Answer]:
        if test.tag == "or":
            for child in test:
                yield from self._meeting(child, points)
        elif test.tag == "and" and [child.tag in _BOUNDS for child in test] == [True, True]:
            ends = dict(map(self._bound, test))
            if len(ends) < 2:
                raise unsupported_type(credit.OPEN_RANGE)
            yield _Answer(Span(ends["low"], ends["high"]), points)
        elif test.tag in _EQUALITIES:
            yield from (_Answer(value, points, test) for value in self._compared_with(test))
        else:
            raise unsupported_type(credit.OPEN_RANGE if test.tag in _BOUNDS else credit.OWN_RULES)

    def _bound(self, test: Element) -> tuple[str, Decimal]:
        value = number("".join(self._compared_with(test)))
        return "low" if test.tag.startswith("gt") == (test[0].tag == "variable") else "high", value

    def _compared_with(self, test: Element) -> list[str]:
        others = [x for x in test if (x.tag, x.get("identifier")) != ("variable", self.name)]
        if len(test) != 2 or [other.tag for other in others] not in (["correct"], ["baseValue"]):
            raise unsupported_type(credit.OWN_RULES)
        return self.correct if others[0].tag == "correct" else [text_of(others[0])]


def _span(answer: _Answer) -> Span:
    if isinstance(answer.value, Span):
        return answer.value
    centre, test = number(answer.value), answer.test
    if test is not None and test.tag == "equalRounded":
        figures = number(test.get("figures", ""))
        if not 0 <= figures <= 28:
            raise Unusable(f"it rounds to {figures} figures; give from 0 to 28")
        last = -int(figures)
        if test.get("roundingMode") != "decimalPlaces":
            last += centre.adjusted() + 1
        return Span.around(
            round(centre.scaleb(-last)) * Decimal(10) ** last, Decimal(10) ** last / 2
        )
    if test is None or test.get("toleranceMode", "exact") == "exact":
        return Span(centre, centre)
    # One tolerance serves for both sides; two are below and above.
    margins = [number(margin) for margin in test.get("tolerance", "").split() or ["0"]]
    scale = abs(centre) / 100 if test.get("toleranceMode") == "relative" else 1
    return Span(centre - margins[0] * scale, centre + margins[-1] * scale)
