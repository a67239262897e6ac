"""What a person sees: progress on standard error, results on standard output."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Column, Table

from cluster.terminal import clipped, printable, say
from simulee.analysis.flags import Flag
from simulee.items import Bank
from simulee.report import PAGE
from simulee.runs import Run

if TYPE_CHECKING:
    from tuning.audit import Loss
    from tuning.calibration.search import Outcome

MOST_ROWS = 40
MOST_PROBLEMS = 10


def show_problems(bank: Bank) -> None:
    _say_some(
        [f"Skipped {entry.where}: {entry.reason}." for entry in bank.skipped], "simulee check"
    )
    _say_some([f"Warning: {warning}" for warning in bank.warnings], "simulee check")


def show_run(run: Run, out: str) -> None:
    failed = run.items.drop_nulls("error").select("id", "error").rows()
    _say_some([f"Failed {item}: {error}." for item, error in failed], "items.csv")
    _console().print(_item_table(run), _student_table(run))
    items, skipped = run.record["items"], len(run.record["skipped"])
    _conclude(
        run,
        out,
        f"Responses: {_counts(run)}. Only ok ones are scored.",
        f"Items: {items['sat']:,} of {items['read']:,} sat, {skipped:,} skipped.",
        "These students are simulated. Read the order as a rough forecast, and never the",
        "percentages as those of real students.",
        *(link["verdict"] for link in run.record["analysis"]["links"]),
    )


def show_analysis(run: Run, out: str) -> None:
    found = run.record["analysis"]
    lines = [
        f"Items: {len(run.items):,}. Students: {len(run.students):,}. Responses: {_counts(run)}."
    ]
    if found["alpha"] is not None:
        lines.append(
            f"Cronbach's alpha: {found['alpha']:.2f}. "
            f"Standard error of measurement: {found['sem']:.2f} points."
        )
    lines += [f"{name} left out: {why}." for name, why in found["left_out"].items()]
    _conclude(run, out, *lines)


def show_losses(losses: Sequence["Loss"]) -> None:
    for model in dict.fromkeys(loss.model for loss in losses):
        rows = [
            (
                *(printable(x.task), printable(x.metric), f"{x.questions:,}"),
                *(f"{100 * figure:z.1f}" for figure in (x.base, x.tuned, x.loss)),
                "-"
                if x.low is None or x.high is None
                else f"{100 * x.low:z.1f} to {100 * x.high:z.1f}",
            )
            for x in losses
            if x.model == model
        ]
        figures = map(_number, ("Questions", "Base", "Tuned", "Loss", "95% interval"))
        title = printable(f"{model}, in points")
        _console().print(_table(title, [Column("Task"), Column("Metric"), *figures], rows))


def show_calibration(outcome: "Outcome", read: int) -> None:
    calibration, curve = outcome.population.calibration, outcome.curve
    assert calibration
    rows = [
        (
            *(_line(student.id, 24), f"{student.ratio:g}"),
            *("-" if x is None else f"{x:.1%}" for x in (s.target, s.accuracy, s.held_out)),
            "-" if s.low is None else f"{s.low:.1%} to {s.high:.1%}",
            f"{s.scored:,}/{read:,}",
        )
        for student in outcome.population.students
        for s in [calibration.students[student.id]]
    ]
    names = ("Ratio", "Target", "On this bank", "Held out", "95% interval", "Scored")
    _console().print(_table("Students", [Column("Student"), *map(_number, names)], rows))
    print(
        f"{len(curve.ratios):,} ratios were tried, and "
        f"scored {curve.accuracies.min():.1%} to {curve.accuracies.max():.1%}.\n"
        f"Within {outcome.tolerance:.1%} of the target: {len(rows) - len(outcome.missed):,} of "
        f"{len(rows):,} students. On new items like these, expect the interval."
    )


def show_sweep(table: pl.DataFrame) -> None:
    """Every cell, and the chief figures."""
    settings = table.columns[1 : table.get_column_index("status")]
    figures = {
        "items": "{items:,}",
        "weakest": "{weakest:.0%} to {strongest:.0%}",
        "pearson": "{pearson:z.2f} ({pearson_low:z.2f} to {pearson_high:z.2f})",
        "pearson_baseline": "{pearson_baseline:z.2f}",
    }
    titles = {
        "weakest": "accuracy",
        "pearson": "r (95% interval)",
        "pearson_baseline": "length's r",
    }
    shown = [name for name in figures if name in table]
    columns = (Column(titles.get(n, n), overflow="fold") for n in [*settings, "status", *shown])
    grid = _table(f"Cells: {len(table):,}", list(columns), [])
    for row in table.iter_rows(named=True):
        grid.add_row(
            *("-" if row[n] is None else printable(str(row[n])) for n in [*settings, "status"]),
            *("-" if row[name] is None else figures[name].format(**row) for name in shown),
        )
    _console().print(grid)
    for note in table["note"].drop_nulls().unique(maintain_order=True):
        print(printable(note))


def _conclude(run: Run, out: str, *lines: str) -> None:
    # The ranking above has shown the hardest and the easiest already.
    flagged = run.items.drop_nulls("flags").filter(~pl.col("flags").str.starts_with("among"))
    worst = pl.col("flags").str.extract(r"(\w+)").cast(pl.Enum(Flag))
    rows = flagged.sort(worst, maintain_order=True).select("id", "flags", "flag_reasons").rows()
    if rows:
        columns = [Column("Item", no_wrap=True), Column("Flags"), Column("Why", ratio=1)]
        cells = [
            (_line(id_, 24), flags.replace(" ", "\n"), printable(why)) for id_, flags, why in rows
        ]
        _console().print(_table("Items to review", columns, cells, expand=True))
    ending = f"Saved in {out}. Open {out.rstrip('/')}/{PAGE} in a browser."
    print("\n".join(map(printable, [*lines, *run.record["analysis"]["notes"], ending])))


def _console() -> Console:
    width = None if sys.stdout.isatty() else 100
    return Console(markup=False, emoji=False, highlight=False, width=width)


def _counts(run: Run) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in run.record["counts"].items())


def _item_table(run: Run) -> Table:
    ranked = run.items.sort("difficulty", descending=True, nulls_last=True, maintain_order=True)
    rows = [
        (
            str(rank) if item["difficulty"] is not None else "-",
            _line(item["id"], 24),
            "-" if item["difficulty"] is None else f"{item['difficulty']:z.2f}",
            _percent(item["p_correct"]),
            f"{item['ok']}/{len(run.responses) // len(ranked)}",
            _line(item["question"], 200),
        )
        for rank, item in enumerate(ranked.iter_rows(named=True), 1)
    ]
    question = Column("Question", no_wrap=True, ratio=1)
    columns = (
        _number("#"),
        Column("Item", no_wrap=True),
        *map(_number, ("Difficulty", "Correct", "Scored")),
    )
    return _table("Items, hardest first", [*columns, question], rows, expand=True)


def _student_table(run: Run) -> Table:
    rows = [
        (
            _line(student["student"], 24),
            f"{student['ratio']:.3g}",
            *(_percent(student[name]) for name in ("accuracy", "score", "cut_off")),
            "-" if student["tokens"] is None else f"{student['tokens']:.0f}",
            f"{student['ok']}/{len(run.items)}",
        )
        for student in run.students.iter_rows(named=True)
    ]
    names = ("Ratio", "Accuracy", "Score", "Cut off", "Tokens", "Scored")
    return _table("Students", [Column("Student"), *map(_number, names)], rows)


def _table(
    title: str, columns: list[Column], rows: Sequence[tuple[str, ...]], expand: bool = False
) -> Table:
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, expand=expand)
    if len(rows) > MOST_ROWS:
        half = MOST_ROWS // 2
        rows = [*rows[:half], ("...", f"{len(rows) - MOST_ROWS:,} more"), *rows[-half:]]
    for row in rows:
        table.add_row(*row)
    return table


def _number(header: str) -> Column:
    return Column(header, justify="right", no_wrap=True)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _line(text: str, width: int) -> str:
    return printable(clipped(text, width))


def _say_some(lines: list[str], where: str) -> None:
    for line in lines[:MOST_PROBLEMS]:
        say(line)
    if len(lines) > MOST_PROBLEMS:
        say(f"And {len(lines) - MOST_PROBLEMS:,} more: {where} lists them all.")
