"""`simulee train`: a lower bound, a scorer, or a student that leaves its tutor unharmed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cluster.commands.options import AddressOption, BankOptions, DtypeOption, EngineOptions, grouped
from cluster.launching import Keeper, resumable
from cluster.terminal import printable, say
from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError
from simulee.students import defaults
from tuning.dialogues import Mode
from tuning.recipe import Example, Recipe, Settings

if TYPE_CHECKING:
    from tuning.folder import AdapterFolder

app = typer.Typer(help="Fine-tune a model with LoRA, under DeepSpeed.", no_args_is_help=True)

SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_USUAL = Settings()

Data = Annotated[Path, typer.Argument(metavar="DATA", help="JSON Lines, JSON, CSV or a workbook.")]
Out = Annotated[
    str, typer.Option(metavar="DIR", help="The adapter's folder, or a URI. Repeat it to resume.")
]
Model = Annotated[str, typer.Option(metavar="M", help="The model to tune: a hub name or a folder.")]
Rate = Annotated[float, typer.Option(help="At its peak.")]
Rank = Annotated[int, typer.Option(help="Of the adapter.")]


@dataclass(frozen=True)
class Training:
    model: Model = SMALL_MODEL
    epochs: Annotated[int, typer.Option(help="Passes over the data.")] = _USUAL.epochs
    learning_rate: Rate = _USUAL.learning_rate
    batch_size: Annotated[int, typer.Option(help="Examples a step, over all workers.")] = (
        _USUAL.batch_size
    )
    rank: Rank = _USUAL.rank
    max_length: Annotated[
        int, typer.Option(help="Examples of more tokens are left out, and counted.")
    ] = _USUAL.max_length
    held_out: Annotated[
        float, typer.Option(help="The share of items or dialogues kept for the loss.")
    ] = _USUAL.held_out
    seed: Annotated[int, typer.Option(help="For the adapter's start and the data's order.")] = 0
    workers: Annotated[int, typer.Option(help="A GPU each, or else a share of the cores.")] = 1
    zero: Annotated[
        int, typer.Option(help="DeepSpeed's stage. 3 also splits the model's weights.")
    ] = _USUAL.zero
    dtype: DtypeOption = Precision.AUTO
    address: AddressOption = None

    def recipe(self, purpose: str, data: Path, **kind: bool) -> Recipe:
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        return Recipe(purpose, data.name, settings, **kind)

    def run(
        self, examples: Sequence[Example], recipe: Recipe, folder: "AdapterFolder", keeper: Keeper
    ) -> None:
        from tuning.training import locate_base, train

        say(f"Tuning {self.model} on {len(examples):,} examples...")
        base = locate_base(self.model, folder)
        result = train(examples, base, recipe, folder, self.dtype, keeper.ray)
        losses = " to ".join(f"{loss:.3f}" for loss in result["held_out_loss"]) or "not measured"
        print(f"Trained on {result['trained_on']:,} examples in {result['steps']:,} steps.")
        if result["too_long"]:
            print(f"Left out for being too long: {result['too_long']:,}.")
        print(f"Held-out loss, by epoch from the start: {losses}.", flush=True)


@dataclass(frozen=True)
class LowerTraining(Training):
    model: Model = defaults.STOCK_LOWER
    rank: Rank = 4


@app.command()
@grouped
def lower(
    data: Data,
    out: Out,
    training: LowerTraining,
    reading: BankOptions,
    running: EngineOptions,
    generator: Annotated[
        str | None,
        typer.Option(metavar="M", help=f"What writes the errors.  [default: {defaults.UPPER}]"),
    ] = None,
    endpoint: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An OpenAI-compatible service that has the generator."),
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for an endpoint's reply.")] = 120,
    errors: Annotated[
        Literal["both", "conceptual", "procedural"], typer.Option(help="The kinds to write.")
    ] = "both",
) -> None:
    """Teach a weak model students' mistakes. DATA is a bank, or rows with a `wrong` solution."""
    from cluster.display import show_problems
    from simulee.models.bound import Bound
    from simulee.students.prompts import digest
    from tuning import generation
    from tuning.endpoint import Endpoint
    from tuning.errors import Kind
    from tuning.lower import has_errors, read_errors
    from tuning.training import locate_base

    recipe = training.recipe("lower bound", data)
    keeper = Keeper(training.address, backend=running.backend)
    if has_errors(data):
        if generator or endpoint or errors != "both":
            raise SimuleeError(f"{data} has its errors already. Leave out the generator's options.")
        examples = read_errors(data)
        with _opened(out) as folder, keeper:
            training.run(examples, recipe, folder, keeper)
        return
    if endpoint and not generator:
        raise SimuleeError("--endpoint needs --generator: the name of a model that it serves.")
    show_problems(bank := reading.read(data))
    service = Endpoint(endpoint, generator, timeout) if endpoint and generator else None
    kinds = tuple(kind for kind in Kind if errors in ("both", kind))
    with _opened(out) as folder, keeper:
        base, name = locate_base(training.model, folder), generator or defaults.UPPER
        writer = None if service else Bound(name).resolved().locate()
        asked = {"bank": digest(repr(bank.items)), "errors": errors}
        folder.settle("asked", asked, folder.is_training)
        sampled, begun = ((folder.path / n).exists() for n in (generation.STYLES, generation.SHELF))
        folder.settle("style", {"model": base.bound.model}, sampled)
        folder.settle("generation", {"generator": name}, begun)
        made = generation.generate(
            bank.items,
            kinds,
            lambda: keeper.model(base, training.dtype),
            lambda: keeper.model(writer, training.dtype) if writer else nullcontext(service),  # type: ignore[arg-type]
            folder,
        )
        folder.update(errors=made)
        why = "".join(f" {count:,}: {reason}." for reason, count in made["rejected"].items())
        share = f"{made['kept']:,} of {made['asked']:,} errors ({made['kept'] / made['asked']:.0%})"
        print(f"Kept {share} in {generation.ERRORS}.{why and ' Rejected,' + why}", flush=True)
        if left := made["items_left_out"]:
            print(f"Items with several keys, left out: {left:,}.")
        training.run(read_errors(folder.path / generation.ERRORS), recipe, folder, keeper)


@app.command()
@grouped
def hal(
    data: Data,
    out: Out,
    training: Training,
    mode: Annotated[
        Mode,
        typer.Option(
            help="activated: a student inside [hal], and exactly the base outside it. hal: the "
            "paper's, with an ordinary adapter. student, tutor: plain tuning on that side's turns."
        ),
    ] = Mode.ACTIVATED,
) -> None:
    """Teach a model to be the student in tutoring dialogues, given as `turns` or `messages`."""
    from tuning.dialogues import examples_of, read_dialogues

    wrapped, activated = mode in (Mode.ACTIVATED, Mode.HAL), mode is Mode.ACTIVATED
    purpose = "[hal] model" if wrapped else mode.value
    recipe = training.recipe(purpose, data, hal=wrapped, activated=activated)
    examples = examples_of(read_dialogues(data), mode)
    with _opened(out) as folder, Keeper(training.address) as keeper:
        training.run(examples, recipe, folder, keeper)


@app.command()
@grouped
def scorer(
    data: Data,
    out: Out,
    training: Training,
    running: EngineOptions,
    bank: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The questions, if rows only name an item.")
    ] = None,
) -> None:
    """Teach a model to mark open answers, and test it on the rows of every other `split`."""
    from simulee.models.bound import Bound
    from tuning import scorer as scoring

    recipe = training.recipe("scorer", data)
    keeper = Keeper(training.address, backend=running.backend)
    answers = scoring.read_marked(data, BankOptions(ignore_media=True).read(bank) if bank else None)
    with _opened(out) as folder, keeper:
        training.run(scoring.examples_of(answers), recipe, folder, keeper)
        if not (tests := [answer for answer in answers if answer.split != scoring.TRAIN]):
            return
        said = {"majority label": [scoring.majority(answers)] * len(tests)}
        for name, source in ("scorer", str(folder.path)), ("untrained", training.model):
            with keeper.model(Bound(source).resolved().locate(), training.dtype) as engine:
                said[name] = scoring.verdicts(engine, tests, trained=name == "scorer")
        results = {name: scoring.agreement_by_split(tests, of) for name, of in said.items()}
        folder.update(tests={n: {s: asdict(a) for s, a in r.items()} for n, r in results.items()})
    for split in results["scorer"]:
        print(printable(f"{split}: accuracy, macro-F1"))
        for name, of in results.items():
            print(f"  {name:16}{of[split].accuracy:.3f}  {of[split].macro_f1:.3f}")


@contextmanager
def _opened(out: str) -> Iterator["AdapterFolder"]:
    from tuning.folder import AdapterFolder

    with resumable(), AdapterFolder.open(out) as folder:
        yield folder
    print(printable(f"Saved in {out}."))
