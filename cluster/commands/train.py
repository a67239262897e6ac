"""`simulee train`: a lower bound, a scorer, or a student that leaves its tutor unharmed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cluster.commands.bank_options import ColumnOption, FormatOption, KeysOption, bank_from
from cluster.launching import AddressOption, DtypeOption, Launcher, resumable
from cluster.terminal import printable, say
from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError
from simulee.items import KeyStyle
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
    Path, typer.Option(metavar="DIR", help="The adapter's folder. Repeat it to resume.")
]
Model = Annotated[str, typer.Option(metavar="M", help="The model to tune: a hub name or a folder.")]
Epochs = Annotated[int, typer.Option(help="Passes over the data.")]
Rate = Annotated[float, typer.Option(help="At its peak.")]
Batch = Annotated[int, typer.Option(help="Examples a step, over all workers.")]
Rank = Annotated[int, typer.Option(help="Of the adapter.")]
Length = Annotated[int, typer.Option(help="Examples of more tokens are left out, and counted.")]
HeldOut = Annotated[float, typer.Option(help="The share of items or dialogues kept for the loss.")]
Seed = Annotated[int, typer.Option(help="For the adapter's start and the order of the data.")]
Workers = Annotated[int, typer.Option(help="A GPU each, or else a share of the cores.")]
Zero = Annotated[int, typer.Option(help="DeepSpeed's stage. 3 also splits the model's weights.")]


@app.command()
def lower(
    context: typer.Context,
    data: Data,
    out: Out,
    model: Model = defaults.LOWER,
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
    keys: KeysOption = KeyStyle.AUTO,
    bank_format: FormatOption = None,
    columns: ColumnOption = None,
    epochs: Epochs = _USUAL.epochs,
    learning_rate: Rate = _USUAL.learning_rate,
    batch_size: Batch = _USUAL.batch_size,
    rank: Rank = 4,
    max_length: Length = _USUAL.max_length,
    held_out: HeldOut = _USUAL.held_out,
    seed: Seed = _USUAL.seed,
    workers: Workers = _USUAL.workers,
    zero: Zero = _USUAL.zero,
    dtype: DtypeOption = Precision.AUTO,
    address: AddressOption = None,
) -> None:
    """Teach a weak model students' mistakes. DATA is a bank, or rows with a `wrong` solution."""
    from cluster.display import show_problems
    from simulee.models.bound import Bound
    from tuning import generation
    from tuning.endpoint import Endpoint
    from tuning.errors import Kind
    from tuning.lower import has_errors, read_errors
    from tuning.training import locate_base

    recipe, launcher = _recipe(context, "lower bound", data), Launcher(address)
    if has_errors(data):
        if generator or endpoint or errors != "both":
            raise SimuleeError(f"{data} has its errors already. Leave out the generator's options.")
        examples = read_errors(data)
        with _opened(out) as folder:
            _train(examples, model, recipe, folder, dtype, launcher)
        return
    if endpoint and not generator:
        raise SimuleeError("--endpoint needs --generator: the name of a model that it serves.")
    show_problems(bank := bank_from(data, keys, bank_format, columns))
    service = Endpoint(endpoint, generator, timeout) if endpoint and generator else None
    kinds = tuple(kind for kind in Kind if errors in ("both", kind))
    with _opened(out) as folder:
        base, name = locate_base(model, folder), generator or defaults.UPPER
        writer = None if service else Bound(name).resolved().locate()
        begun = (folder.path / generation.SHELF).exists()
        folder.settle("generation", {"generator": name, "style_from": base.bound.model}, begun)
        made = generation.generate(
            bank.items,
            kinds,
            lambda: launcher.model(base, dtype),
            lambda: launcher.model(writer, dtype) if writer else nullcontext(service),  # type: ignore[arg-type]
            folder.path,
        )
        folder.update(errors=made)
        why = "".join(f" {count:,}: {reason}." for reason, count in made["rejected"].items())
        share = f"{made['kept']:,} of {made['asked']:,} errors ({made['kept'] / made['asked']:.0%})"
        print(f"Kept {share} in {generation.ERRORS}.{why and ' Rejected,' + why}", flush=True)
        if left := made["items_left_out"]:
            print(f"Items with several keys, left out: {left:,}.")
        _train(read_errors(folder.path / generation.ERRORS), model, recipe, folder, dtype, launcher)


@app.command()
def hal(
    context: typer.Context,
    data: Data,
    out: Out,
    model: Model = SMALL_MODEL,
    mode: Annotated[
        Mode,
        typer.Option(
            help="activated: a student inside [hal], and exactly the base outside it. hal: the "
            "paper's, with an ordinary adapter. student, tutor: plain tuning on that side's turns."
        ),
    ] = Mode.ACTIVATED,
    epochs: Epochs = _USUAL.epochs,
    learning_rate: Rate = _USUAL.learning_rate,
    batch_size: Batch = _USUAL.batch_size,
    rank: Rank = _USUAL.rank,
    max_length: Length = _USUAL.max_length,
    held_out: HeldOut = _USUAL.held_out,
    seed: Seed = _USUAL.seed,
    workers: Workers = _USUAL.workers,
    zero: Zero = _USUAL.zero,
    dtype: DtypeOption = Precision.AUTO,
    address: AddressOption = None,
) -> None:
    """Teach a model to be the student in tutoring dialogues, given as `turns` or `messages`."""
    from tuning.dialogues import examples_of, read_dialogues

    wrapped, activated = mode in (Mode.ACTIVATED, Mode.HAL), mode is Mode.ACTIVATED
    purpose = "[hal] model" if wrapped else mode.value
    recipe = _recipe(context, purpose, data, hal=wrapped, activated=activated)
    examples = examples_of(read_dialogues(data), mode)
    with _opened(out) as folder:
        _train(examples, model, recipe, folder, dtype, Launcher(address))


@app.command()
def scorer(
    context: typer.Context,
    data: Data,
    out: Out,
    model: Model = SMALL_MODEL,
    bank: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The questions, if rows only name an item.")
    ] = None,
    epochs: Epochs = _USUAL.epochs,
    learning_rate: Rate = _USUAL.learning_rate,
    batch_size: Batch = _USUAL.batch_size,
    rank: Rank = _USUAL.rank,
    max_length: Length = _USUAL.max_length,
    held_out: HeldOut = _USUAL.held_out,
    seed: Seed = _USUAL.seed,
    workers: Workers = _USUAL.workers,
    zero: Zero = _USUAL.zero,
    dtype: DtypeOption = Precision.AUTO,
    address: AddressOption = None,
) -> None:
    """Teach a model to mark open answers, and test it on the rows of every other `split`."""
    from simulee.models.bound import Bound
    from tuning import scorer as scoring

    recipe, launcher = _recipe(context, "scorer", data), Launcher(address)
    answers = scoring.read_marked(data, bank_from(bank, ignore_media=True) if bank else None)
    with _opened(out) as folder:
        _train(scoring.examples_of(answers), model, recipe, folder, dtype, launcher)
        if not (tests := [answer for answer in answers if answer.split != scoring.TRAIN]):
            return
        said = {"majority label": [scoring.majority(answers)] * len(tests)}
        for name, source in ("scorer", str(folder.path)), ("untrained", model):
            with launcher.model(Bound(source).resolved().locate(), dtype) as engine:
                said[name] = scoring.verdicts(engine, tests, trained=name == "scorer")
        results = {name: scoring.agreement_by_split(tests, of) for name, of in said.items()}
        folder.update(tests={n: {s: asdict(a) for s, a in r.items()} for n, r in results.items()})
    for split in results["scorer"]:
        print(printable(f"{split}: accuracy, macro-F1"))
        for name, of in results.items():
            print(f"  {name:16}{of[split].accuracy:.3f}  {of[split].macro_f1:.3f}")


def _recipe(context: typer.Context, purpose: str, data: Path, **kind: bool) -> Recipe:
    settings = Settings(**{field.name: context.params[field.name] for field in fields(Settings)})
    return Recipe(purpose, data.name, settings, **kind)


@contextmanager
def _opened(out: Path) -> Iterator["AdapterFolder"]:
    from tuning.folder import AdapterFolder

    with resumable(), AdapterFolder.open(out) as folder:
        yield folder


def _train(
    examples: Sequence[Example],
    model: str,
    recipe: Recipe,
    folder: "AdapterFolder",
    dtype: str,
    launcher: Launcher,
) -> None:
    from tuning.training import locate_base, train

    say(f"Tuning {model} on {len(examples):,} examples...")
    result: dict[str, Any] = train(
        examples, locate_base(model, folder), recipe, folder, dtype, launcher.ray
    )
    losses = " to ".join(f"{loss:.3f}" for loss in result["held_out_loss"]) or "not measured"
    print(f"Trained on {result['trained_on']:,} examples in {result['steps']:,} steps.")
    if result["too_long"]:
        print(f"Left out for being too long: {result['too_long']:,}.")
    print(f"Held-out loss, by epoch from the start: {losses}.")
    print(printable(f"Saved in {folder.path}."), flush=True)
