"""The run loop: a population sits a bank on an engine."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from typing import Any

from simulee.analysis.anchors import Anchors, match
from simulee.analysis.signals import Glimpses
from simulee.analysis.sitting import Entry, Sitting
from simulee.analysis.study import Simulation, study
from simulee.analysis.summary import response_frame
from simulee.engine.backend import TORCH, Backend, EngineKind
from simulee.engine.hardware import Hardware, Precision, survey
from simulee.engine.requests import Engine
from simulee.errors import SimuleeError
from simulee.items import Bank, Item, read_bank
from simulee.models.bound import Located, check_runnable
from simulee.models.memory import check_fit, free_bytes, in_one_process
from simulee.progress import Progress, reporting
from simulee.publishing import publish, source_of
from simulee.runs import Run, RunFolder
from simulee.runs.needs import Needs, Stage
from simulee.stores import Place, staged
from simulee.students.concepts import concepts_of
from simulee.students.population import BoundLike, Population, as_bound
from simulee.students.prompts import content_key

# Given the upper bound, the lower bound and the precision.
Launcher = Callable[[Located, Located, str], AbstractContextManager[tuple[Engine, Hardware]]]

_LIBRARIES = ("simulee", "torch", "transformers", "peft", "tokenizers", "math-verify")


@contextmanager
def in_process(
    upper: Located, lower: Located, dtype: str, backend: Backend = TORCH
) -> Iterator[tuple[Engine, Hardware]]:
    check_runnable(upper, lower, backend)
    hardware = survey(dtype)
    free = free_bytes(hardware) * backend.tensor_parallel
    check_fit(in_one_process(upper, lower), hardware, free)
    with closing(backend.load(upper.fetch(), lower.fetch(), hardware)) as engine:
        yield engine, hardware


def simulate(
    bank: Bank | Iterable[Item] | str | PathLike[str],
    population: Population | None = None,
    out: str | PathLike[str] | None = None,
    *,
    anchors: Anchors | str | PathLike[str] | None = None,
    scorer: BoundLike | None = None,
    second_look: bool | None = None,
    limit: int | None = None,
    dtype: str = Precision.AUTO,
    engine: str = EngineKind.TORCH,
    tensor_parallel: int = 1,
    progress: Progress = True,
    launch: Launcher | None = None,
    bounds: tuple[Located, Located] | None = None,
    began: float | None = None,
) -> Run:
    """Have a population sit a bank. With `out`, the run is saved as it goes, and can resume.

    `anchors` links difficulty to real students' scale. `scorer` marks open answers in place of
    the upper bound. `second_look` is whether disputed keys are worked out at length: by default,
    whenever items are sat. `limit` sits only the first items, as a trial. `bounds` are the
    population's, if `launch` has them loaded already. `began` is when the caller's clock started.
    """
    began = began or time.time()
    launch = launch or partial(in_process, backend=Backend(engine, tensor_parallel))
    bank, population = as_bank(bank), population or Population()
    if isinstance(anchors, str | PathLike):
        anchors = Anchors(anchors)
    matched = match(anchors, bank.items) if anchors else None
    if population.lacks_concepts:
        population = _with_concepts(population, bank, out, launch, dtype)
    with (
        tempfile.TemporaryDirectory() if out is None else nullcontext(out) as place,
        sit(
            *(bank, population, place, launch),
            scorer=scorer,
            second_look=second_look,
            limit=limit,
            dtype=dtype,
            progress=progress,
            bounds=bounds,
        ) as sat,
    ):
        glimpses, folder = Glimpses(with_states=matched is not None), sat.needs.folder
        responses = response_frame(population, sat.needs.met(sat.items, glimpses))
        sitting = Sitting(tuple(map(Entry.of, sat.items)), responses)
        found = study(sitting, Simulation(population, glimpses, matched))
        record = folder.record | sat.record
        if sat.record["items"]["sat_this_time"]:
            record["engine"] = str(engine)
        return publish(found, bank, record, None if out is None else folder, (began, *sat.moments))


def _with_concepts(
    population: Population, bank: Bank, out: Place | None, launch: Launcher, dtype: str
) -> Population:
    """A run keeps the pool that it began with, or an edited item would change every student."""
    if out:
        with RunFolder.open(out) as folder:
            if folder.replies.keys():  # if it has no pool, it is refused for its other settings
                return replace(population, concepts=folder.record["population"].get("concepts", ()))
    with launch(upper := population.upper.locate(), upper, dtype) as (engine, _):
        return replace(population, concepts=concepts_of(bank.items, engine))


@dataclass(frozen=True)
class Sat:
    """Items whose results are all in a folder."""

    items: list[Item]
    needs: Needs
    record: dict[str, Any]  # for run.json
    moments: tuple[float, float]  # when generation started and finished


@contextmanager
def sit(
    bank: Bank,
    population: Population,
    place: Place,
    launch: Launcher,
    *,
    scorer: BoundLike | None = None,
    second_look: bool | None = False,
    limit: int | None = None,
    dtype: str = Precision.AUTO,
    progress: Progress = True,
    pinned: dict[str, str] | None = None,
    bounds: tuple[Located, Located] | None = None,
) -> Iterator[Sat]:
    """Generate what a run folder lacks, and hold it while it is read. `pinned` has revisions."""
    if limit is not None and limit < 1:
        raise SimuleeError("the limit must be at least 1 item.")
    if dtype not in list(Precision):
        raise SimuleeError(f"dtype cannot be {dtype!r}. Choose from: {', '.join(Precision)}.")
    with ExitStack() as stack:
        path = stack.enter_context(staged(place, RunFolder.RECORD))
        pinned, source = RunFolder.revisions(path) or pinned, source_of(bank)
        upper, lower = bounds or (population.upper.locate(pinned), population.lower.locate(pinned))
        marker = None if scorer is None else as_bound(scorer).locate()
        revisions = upper.revisions | lower.revisions
        settings = {"population": population.to_json(), "revisions": revisions}
        folder = stack.enter_context(RunFolder.open(path))
        chosen = {} if dtype == Precision.AUTO else {"dtype": dtype}
        folder.check_same_run(settings | chosen, source, set(map(content_key, bank)))
        # A trial never drops from the tables an item that has been sat already.
        stored = folder.replies.keys()
        items = [i for n, i in enumerate(bank) if n < (limit or n + 1) or content_key(i) in stored]
        needs = Needs(population, folder, tuple(marker.revisions.values()) if marker else ())
        todo = needs.replies.lacking(items)
        # New keys alone load no model, unless second looks are asked for or were cut short.
        looking = second_look or (second_look is None and not folder.record.get("finished"))
        moments: list[float] = []

        @contextmanager
        def engine_of(first: Located, second: Located) -> Iterator[Engine]:
            with launch(first, second, folder.record.get("dtype", dtype)) as (engine, hardware):
                versions = {name: version(name) for name in _LIBRARIES}
                machine = {"device": hardware.device, "dtype": hardware.dtype, "versions": versions}
                folder.update(**settings, **machine, bank=source, finished=False)
                moments.append(time.time())
                yield engine
                moments.append(time.time())

        unmarked = not marker and needs.marks.lacking(items)
        if todo or unmarked or (looking and needs.unchecked(items)):
            with engine_of(upper, lower) as engine:
                _feed(needs.replies, todo, engine, progress, done=len(items) - len(todo))
                if not marker:
                    _feed(needs.marks, needs.marks.lacking(items), engine, progress)
                if second_look is not False:
                    _feed(needs.looks, needs.unchecked(items), engine, progress)
        if marker and (unmarked := needs.marks.lacking(items)):
            with engine_of(marker, marker) as engine:
                _feed(needs.marks, unmarked, engine, progress)
        moments = moments or [time.time()]
        counts = {"read": len(bank), "sat": len(items), "sat_this_time": len(todo)}
        record = settings | {"items": counts, "scorer": marker and marker.revisions}
        yield Sat(items, needs, record, (moments[0], moments[-1]))


def _feed(
    stage: Stage, items: Sequence[Item], engine: Engine, progress: Progress, done: int = 0
) -> None:
    """Keep the engine fed, and store each result as it comes."""
    queue = sorted(items, key=lambda item: item.type)[::-1]  # a type's items share instructions
    asked: Counter[str] = Counter()  # twin items share one request
    total, shelf = done + len(items), stage.shelf
    with (
        reporting(total, done, stage.unit, bool(items) and progress) as tell,
        ExitStack() as ending,
    ):
        ending.callback(shelf.save)
        while queue or asked:
            while queue and (engine.has_room or not asked):
                if not (request := stage.need(queue.pop())):
                    done += 1
                    continue
                if request.key not in asked:
                    engine.submit(request)
                asked[request.key] += 1
            for result in engine.collect() if asked else ():
                shelf.put(result)
                done += asked.pop(result.key)
            shelf.save(if_due=True)
            tell(min(done + engine.underway, total))


def check_some_answered(run: Run) -> None:
    if (run.responses["status"] == "failed").all():
        raise SimuleeError(f"every item failed. The first: {run.items['error'][0]}.")


def as_bank(given: Bank | Iterable[Item] | str | PathLike[str]) -> Bank:
    given = read_bank(given) if isinstance(given, str | PathLike) else given
    bank = given if isinstance(given, Bank) else Bank(tuple(given))
    if not bank.items:
        why = [f" The first, at {entry.where}: {entry.reason}." for entry in bank.skipped[:1]]
        raise SimuleeError(f"the bank has no items that can be sat.{''.join(why)}")
    if len({item.id for item in bank}) < len(bank):
        raise SimuleeError("some items share an id. Give each its own.")
    return bank
