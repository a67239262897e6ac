"""QTI 1.2 states no key, only rules that change a score. The key is what they reward most."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from lxml.etree import _Element as Element

from simulee.items import credit
from simulee.items.credit import Key, Span, number
from simulee.items.draft import Unusable
from simulee.items.kinds import unsupported_type
from simulee.items.xml.safe_xml import text_of

_FULL = Decimal(100)
_MAX_OPTIONS = 200  # every rule is tried on every option
_LOWER, _UPPER = ("vargte", "vargt"), ("varlte", "varlt")


class _Rule(NamedTuple):
    condition: Element
    points: Decimal
    adds: bool = False
    stops: bool = True


def is_scored(item: Element) -> bool:
    return any(rule.points > 0 and _tests(rule.condition) for rule in _rules(item))


def option_credits(item: Element, ids: list[str], several: bool) -> list[Decimal]:
    if len(ids) > _MAX_OPTIONS:
        raise Unusable(f"it has {len(ids):,} options; give fewer")
    rules = _rules(item)
    rewarded = [rule for rule in rules if rule.points > 0]
    _match_case(rules, ids)
    credit.check_options(ids, [name for rule in rewarded for name, _ in _named(rule.condition)])
    if several:
        return _shares(rules, ids)
    scores = [_score(rules, option) for option in ids]
    if len(set(scores)) == 1 and len(ids) > 1 and scores[0] > 0:
        raise Unusable("every option earns the same credit; mark the right one")
    # Some tests only take points away.
    lowest = min(scores, default=Decimal(0))
    return scores if rewarded else [score - lowest for score in scores]


def written_key(item: Element, numeric: bool) -> Key:
    rules = [rule for rule in _rules(item) if rule.points > 0]
    tests = [(test, rule.points) for rule in rules for test in _tests(rule.condition)]
    if any(_negated(test) for test, _ in tests):
        raise unsupported_type(credit.OWN_RULES)
    if numeric or any(test.tag in _LOWER + _UPPER for test, _ in tests):
        return credit.numeric_key([(s, r.points) for r in rules for s in _spans(r.condition)])
    is_regexp = any(text_of(flag).lower() == "yes" for flag in item.iter("answer_is_regexp"))
    if is_regexp or any(test.tag != "varequal" for test, _ in tests):
        raise unsupported_type(credit.PATTERN)
    return credit.text_key([(text_of(test), points) for test, points in tests])


def _rules(item: Element) -> list[_Rule]:
    scoring = item.find("resprocessing")  # any others are alternatives to it
    conditions = [] if scoring is None else scoring.findall("respcondition[conditionvar]")
    by_variable: dict[str, list[_Rule]] = {}
    for condition in conditions:
        for change in condition.iterchildren("setvar"):
            value, action = text_of(change), change.get("action", "set").lower()
            variable = (change.get("varname") or change.get("variablename") or "score").lower()
            if re.search("incorrect|wrong|feedback|penalty", variable):
                continue
            if action not in ("set", "add", "subtract"):
                raise unsupported_type(credit.OWN_RULES)
            if credit.is_number(value) or value.endswith(".max"):
                points = _FULL if value.endswith(".max") else number(value)
                points *= -1 if action == "subtract" else 1
                stops = condition.get("continue", "no").lower() != "yes"
                rule = _Rule(condition.find("conditionvar"), points, action != "set", stops)
                by_variable.setdefault(variable, []).append(rule)
    used = [name for name, rules in by_variable.items() if any(rule.points for rule in rules)]
    if used:
        return by_variable[min(used, key=_rank)]
    # Blackboard marks written answers by their feedback alone.
    return [
        _Rule(condition.find("conditionvar"), _FULL)
        for condition in conditions
        if condition.find("displayfeedback[@linkrefid='correct']") is not None
    ]


def _rank(variable: str) -> tuple[bool, ...]:
    """Brightspace and WebCT count right answers in a variable of their own."""
    return variable != "score", not variable.endswith("_correct"), "score" not in variable


def _tests(condition: Element) -> list[Element]:
    return [test for test in condition.iter() if re.match("var[a-z]", test.tag)]


def _negated(test: Element) -> bool:
    return len(list(test.iterancestors("not"))) % 2 == 1


def _match_case(rules: list[_Rule], ids: list[str]) -> None:
    """Unless told otherwise, a comparison ignores case."""
    by_lower_case = {name.lower(): name for name in ids}
    for rule in rules:
        for test in rule.condition.iter("varequal"):
            if (name := text_of(test)) not in ids and len(by_lower_case) == len(ids):
                test.text = by_lower_case.get(name.lower(), name)


def _named(condition: Element) -> list[tuple[str, bool]]:
    """The options that a condition mentions, each with whether it must be chosen."""
    tests = _tests(condition)
    if any(test.tag != "varequal" for test in tests):
        raise unsupported_type(credit.OWN_RULES)
    return [(text_of(test), not _negated(test)) for test in tests if text_of(test)]


def _holds(test: Element, chosen: set[str], several: bool) -> bool:
    results = (_holds(child, chosen, several) for child in test if child.tag != "var_extension")
    match test.tag:
        case "varequal":  # Blackboard names the option where the response belongs
            return (text_of(test) or test.get("respident")) in chosen
        case "not":
            return not any(results)
        case "or":
            return any(results)
        case "conditionvar" if not several and all(child.tag == "varequal" for child in test):
            return any(results)  # one choice cannot equal them all, so they are alternatives
        case "and" | "conditionvar":
            return len(test) > 0 and all(results)
    return False


def _score(rules: list[_Rule], option: str) -> Decimal:
    met = [rule for rule in rules if _holds(rule.condition, {option}, several=False)]
    score = Decimal(0)
    for rule in met or [rule for rule in rules if rule.condition.find("other") is not None]:
        score = rule.points + (score if rule.adds else 0)
        if rule.stops:
            break
    return score


def _shares(rules: list[_Rule], ids: list[str]) -> list[Decimal]:
    """Either one rule describes the whole right response, or each option has a rule."""
    mentions = [(rule, named) for rule in rules if (named := _named(rule.condition))]
    best = max((rule.points for rule, _ in mentions), default=0)
    keys = set()
    for rule, named in mentions:
        if rule.points == best > 0 and len(named) > 1:
            chosen = {name for name, wanted in named if wanted}
            if not _holds(rule.condition, chosen, several=True):
                raise unsupported_type(credit.OWN_RULES)
            keys.add(frozenset(chosen))
    if keys := keys - {frozenset()}:
        key = keys.pop()
        singles = {n[0][0] for r, n in mentions if r.points == best and len(n) == 1 and n[0][1]}
        if keys or singles - key:
            raise unsupported_type(credit.OWN_RULES)
        return [Decimal(name in key) for name in ids]
    shares = dict.fromkeys(ids, Decimal(0))
    for rule, named in mentions:
        if len(named) > 1 and rule.points > 0 and any(wanted for _, wanted in named):
            raise unsupported_type(credit.OWN_RULES)
        if len(named) == 1 and named[0][0] in shares:
            shares[named[0][0]] += rule.points if named[0][1] else -rule.points
    return list(shares.values())


def _spans(condition: Element) -> Iterator[Span]:
    """The ranges and exact values that meet a condition."""
    if condition.tag == "varequal":
        centre, margin = number(text_of(condition)), number(condition.get("margin") or "0")
        relative = condition.get("margintype") == "percent"
        yield Span.around(centre, margin * centre / 100 if relative else margin)
        return
    lows = [number(text_of(test)) for test in condition.iterchildren(*_LOWER)]
    highs = [number(text_of(test)) for test in condition.iterchildren(*_UPPER)]
    if lows and highs and condition.tag != "or":
        yield Span(max(lows), min(highs))
    elif lows or highs:
        raise unsupported_type(credit.OPEN_RANGE)
    else:
        for child in condition.iterchildren("varequal", "and", "or"):
            yield from _spans(child)
