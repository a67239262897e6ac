"""The run loop: a population sits a bank on an engine."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from tqdm import tqdm

from simulee.analysis.anchors import Anchors, match
from simulee.analysis.signals import Glimpses
from simulee.analysis.sitting import Entry, Sitting
from simulee.analysis.study import Simulation, study
from simulee.analysis.summary import response_frame
from simulee.engine.hardware import Hardware, Precision, survey
from simulee.engine.requests import Engine, Request, Result
from simulee.errors import SimuleeError
from simulee.items import Bank, Item, ItemType, read_bank
from simulee.models.bound import Located
from simulee.models.memory import check_fit, free_bytes
from simulee.publishing import publish, source_of
from simulee.runs import Run, RunFolder
from simulee.runs.folder import Shelf
from simulee.scoring.marking import answers_to_mark, marking_request
from simulee.students.population import Population
from simulee.students.prompts import content_key, request_for

# Given the upper bound, the lower bound and the precision.
Launcher = Callable[[Located, Located, str], AbstractContextManager[tuple[Engine, Hardware]]]

_LIBRARIES = ("simulee", "torch", "transformers", "peft", "tokenizers", "math-verify")


@contextmanager
def in_process(upper: Located, lower: Located, dtype: str) -> Iterator[tuple[Engine, Hardware]]:
    from simulee.engine.local import LocalEngine

    hardware = survey(dtype)
    check_fit([upper, lower], hardware, free_bytes(hardware))
    yield LocalEngine.load(upper.fetch(), lower.fetch(), hardware), hardware


def simulate(
    bank: Bank | Iterable[Item] | str | PathLike[str],
    population: Population | None = None,
    out: str | PathLike[str] | None = None,
    *,
    anchors: Anchors | str | PathLike[str] | None = None,
    limit: int | None = None,
    dtype: str = Precision.AUTO,
    progress: bool = True,
    launch: Launcher = in_process,
    began: float | None = None,
) -> Run:
    """Have a population sit a bank. With `out`, the run is saved as it goes, and can resume.

    `anchors` links difficulty to real students' scale. `limit` sits only the first items, as a
    trial. `began` is when the caller's clock started.
    """
    began = began or time.time()
    bank, population = _as_bank(bank), population or Population()
    if limit is not None and limit < 1:
        raise SimuleeError("the limit must be at least 1 item.")
    if dtype not in list(Precision):
        raise SimuleeError(f"dtype cannot be {dtype!r}. Choose from: {', '.join(Precision)}.")
    if isinstance(anchors, str | PathLike):
        anchors = Anchors(anchors)
    matched, source = match(anchors, bank.items) if anchors else None, source_of(bank)
    with ExitStack() as stack:
        given = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        path = Path(given).expanduser().absolute()
        pinned = RunFolder.revisions(path)
        upper, lower = population.upper.locate(pinned), population.lower.locate(pinned)
        revisions = upper.revisions | lower.revisions
        settings = {"population": population.to_json(), "revisions": revisions}
        folder = stack.enter_context(RunFolder.open(path))
        chosen = {} if dtype == Precision.AUTO else {"dtype": dtype}
        folder.check_same_run(settings | chosen, source, set(map(content_key, bank)))
        # A trial never drops from the tables an item that has been sat already.
        stored = folder.replies.keys()
        items = [i for n, i in enumerate(bank) if n < (limit or n + 1) or content_key(i) in stored]
        started = finished = time.time()
        if todo := [item for item in items if _next_request(item, population, folder)]:
            with launch(upper, lower, folder.record.get("dtype", dtype)) as (engine, hardware):
                versions = {name: version(name) for name in _LIBRARIES}
                machine = {"device": hardware.device, "dtype": hardware.dtype, "versions": versions}
                folder.update(**settings, **machine, bank=source, finished=False)
                started = time.time()
                with _progress_bar(len(items), len(items) - len(todo), progress) as bar:
                    _sit(todo, population, engine, folder, bar)
                finished = time.time()
        glimpses = Glimpses(with_states=matched is not None)
        responses = response_frame(population, (_sat(item, folder, glimpses) for item in items))
        sitting = Sitting(tuple(map(Entry.of, items)), responses)
        found = study(sitting, Simulation(population, glimpses, matched))
        counts = {"read": len(bank), "sat": len(items), "sat_this_time": len(todo)}
        record, kept = folder.record | {"items": counts}, None if out is None else folder
        return publish(found, bank, record, kept, (began, started, finished))


def _sit(
    items: Sequence[Item], population: Population, engine: Engine, folder: RunFolder, bar: tqdm
) -> None:
    """Keep the engine fed, and store each result as it comes."""
    # A type's items share their instructions. Open ones go first, as they come back to be marked.
    queue = sorted(items, key=lambda item: (item.type is not ItemType.OPEN, item.type))[::-1]
    asked: dict[str, tuple[Shelf, list[Item]]] = {}  # twin items share one request
    done = bar.n
    while queue or asked:
        while queue and (engine.has_room or not asked):
            item = queue.pop()
            if not (step := _next_request(item, population, folder)):
                done += 1
                continue
            request, shelf = step
            if request.key not in asked:
                engine.submit(request)
            asked.setdefault(request.key, (shelf, []))[1].append(item)
        for result in engine.collect() if asked else ():
            shelf, twins = asked.pop(result.key)
            shelf.put(result)
            unmarked = [item for item in twins if item.type is ItemType.OPEN]
            queue += unmarked
            done += len(twins) - len(unmarked)
        bar.update(max(0, min(done + engine.underway, bar.total) - bar.n))


def _next_request(
    item: Item, population: Population, folder: RunFolder
) -> tuple[Request, Shelf] | None:
    """What the item still needs, and where the result belongs."""
    result = folder.replies.get(content_key(item))
    if result is None:
        return request_for(item, population), folder.replies
    marking = _marking(item, result)
    return (marking, folder.marks) if marking and not folder.marks.get(marking.key) else None


def _marking(item: Item, result: Result) -> Request | None:
    answers = answers_to_mark(result) if item.type is ItemType.OPEN else []
    return marking_request(item, answers) if answers else None


def _sat(item: Item, folder: RunFolder, glimpses: Glimpses) -> tuple[Item, Result, Result | None]:
    if (result := folder.replies.get(content_key(item))) is None:
        raise SimuleeError(f"replies were removed from {folder.path}. Run the same command again.")
    glimpses.add(item, result)
    marking = _marking(item, result)
    return item, result, folder.marks.get(marking.key) if marking else None


def _as_bank(given: Bank | Iterable[Item] | str | PathLike[str]) -> Bank:
    given = read_bank(given) if isinstance(given, str | PathLike) else given
    bank = given if isinstance(given, Bank) else Bank(tuple(given))
    if not bank.items:
        why = [f" The first, at {entry.where}: {entry.reason}." for entry in bank.skipped[:1]]
        raise SimuleeError(f"the bank has no items that can be sat.{''.join(why)}")
    if len({item.id for item in bank}) < len(bank):
        raise SimuleeError("some items share an id. Give each its own.")
    return bank


def _progress_bar(total: int, done: int, shown: bool) -> tqdm:
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=total,
        initial=done,
        disable=not shown,
        smoothing=0,
        miniters=0,
        mininterval=0.2 if watched else 30,
        bar_format="{percentage:3.0f}% |{bar:30}| {n:.0f}/{total} items, {remaining} left",
    )
