"""Which item of a bank, or line of a key, a table's name for an item means."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from simulee.answers.cells import listing
from simulee.answers.words import number_in, plain, squashed
from simulee.errors import SimuleeError
from simulee.items import Bank, Item


def by_id(names: Sequence[str], ids: Sequence[str]) -> dict[str, str]:
    """Match names to ids: exactly, then whatever their case, punctuation and leading zeros."""
    found: dict[str, str] = {}
    for spell in (str, plain, _loose):
        _match(found, names, spell, {id_: spell(id_) for id_ in ids})
    return found


def in_bank(names: Sequence[str], bank: Bank | None, notes: list[str]) -> dict[str, Item]:
    if bank is None:
        return {}
    items = {item.id: item for item in bank}
    found = by_id(names, list(items))
    if len(names) == len(items) > 1 and _one_ahead(names, list(items)) and found:
        raise SimuleeError(
            f"the table's items run from {names[0]} and the bank's from {bank.items[0].id}, so "
            "each may be matched to its neighbour. Give them the same ids."
        )
    questions = {item.id: plain(item.question) for item in bank}
    _match(found, names, plain, questions)
    _match(found, names, lambda name: plain(re.sub(r"^\w{0,8} ?\d+[.:)]\s+", "", name)), questions)
    if not found and not bank.skipped:  # a skipped item would shift those after it
        numbered = [(number, name) for name in names if (number := number_in(name)) is not None]
        if [number for number, _ in sorted(numbered)] == list(range(1, len(bank) + 1)):
            found = {name: bank.items[number - 1].id for number, name in numbered}
            pairs = listing((f"{name} is {id_}" for name, id_ in found.items()), 3)
            notes.append(f"Items were matched to the bank by position: {pairs}.")
    return {name: items[id_] for name, id_ in found.items()}


def _one_ahead(names: Sequence[str], ids: Sequence[str]) -> bool:
    """Whether one side counts from 0 and the other from 1."""
    counts = [{number_in(name) for name in side} for side in (names, ids)]
    return all(set(range(start, start + len(ids))) in counts for start in (0, 1))


def _loose(name: str) -> str:
    # R puts an X before a name that starts with a digit; a data frame writes 7 as 7.0.
    name = re.sub(r"^X(?=\d)|(?<=\d)\.0$", "", name)
    return "-".join(squashed(part).lstrip("0") for part in re.split(r"(\d+)", name))


def _match(
    found: dict[str, str], names: Sequence[str], spell: Callable[[str], str], ids: Mapping[str, str]
) -> None:
    """Add the pairs that are left and that share a spelling with nothing else."""
    taken = set(found.values())
    free = {id_: spelling for id_, spelling in ids.items() if id_ not in taken}
    left = {name: spell(name) for name in names if name not in found}
    theirs, ours = Counter(free.values()), Counter(left.values())
    only = {spelling: id_ for id_, spelling in free.items() if theirs[spelling] == 1}
    found.update({name: only[s] for name, s in left.items() if s and s in only and ours[s] == 1})
