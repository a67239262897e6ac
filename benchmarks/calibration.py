"""What five targets cost, beside a seven-student run and searches with one ratio a trial.

Usage: python -m benchmarks.calibration OUT [--items 100]
The bank is made-up arithmetic, on which even the small pair has a range of accuracy.
"""

import argparse
import statistics
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

import simulee
from benchmarks import made_up
from benchmarks.command import command
from benchmarks.common import SMALL_UPPER
from simulee.simulation import in_process
from tuning.calibration.curve import tolerance
from tuning.calibration.rounds import Rounds, SearchFolder

RANDOM_RATIOS = 300


def random_trials(hits: np.ndarray) -> float:
    """The median number of uniform draws until every target is hit. `hits`: [ratio, target]."""
    draws = np.random.default_rng(0).integers(len(hits), size=(200, 5000))
    return float(np.median(hits[draws].argmax(axis=1).max(axis=1) + 1))


def bisection_trials(ratios: np.ndarray, sides: np.ndarray, hits: np.ndarray) -> int:
    """Over a fine curve, reusing each trial for every target. `sides` is accuracy less target."""
    tried = {0, len(ratios) - 1}
    for target in range(hits.shape[1]):
        low, high = 0, len(ratios) - 1
        while high - low > 1 and not hits[list(tried), target].any():
            middle = low + 1 + np.abs(ratios[low + 1 : high] - ratios[[low, high]].mean()).argmin()
            tried.add(middle)
            low, high = (middle, high) if sides[middle, target] < 0 else (low, middle)
    return len(tried)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--items", type=int, default=100)
    parser.add_argument("--upper", default=SMALL_UPPER)
    given = parser.parse_args()
    given.out.mkdir()
    made_up.sums(bank := given.out / "bank.jsonl", given.items)
    usual, saved = (bank, "--upper", given.upper), given.out / "class.json"
    seven = command("simulate", *usual, "--students", 7, "--out", given.out / "seven").seconds
    run = simulee.load_run(given.out / "seven")
    span = run.students["accuracy"]
    targets = np.linspace(span.min(), span.max(), 7)[1:-1].round(3)
    cost = command(
        "calibrate", *usual, "--targets", ",".join(map(str, targets)), "--out", saved
    ).seconds
    print(f"Seven students {seven:.0f} s, five targets {cost:.0f} s: {cost / seven:.2f} times")

    population, items = simulee.Population.load(saved), simulee.read_bank(bank)
    with in_process(population.upper.locate(), population.lower.locate(), "auto") as loaded:

        def launch(*_: object) -> nullcontext:
            return nullcontext(loaded)

        fresh = simulee.simulate(items, population, launch=launch).students["accuracy"].to_numpy()
        print(f"Afresh, off target by {np.abs(fresh - targets).round(4)}")
        alone = [replace(population, students=(student,)) for student in population.students[::2]]
        trial = statistics.fmean(
            simulee.simulate(items, one, launch=launch).record["seconds"]["generate"]
            for one in alone
        )
        with SearchFolder.open(given.out / "class-search") as folder:
            rounds = Rounds(folder, items, population, launch, None, "auto")
            print(f"Ratios by round: {[len(rounds.measure(ratios)) for ratios in folder.rounds]}")
            ratios = np.linspace(0, 1, RANDOM_RATIOS + 1).round(6)
            sides = np.subtract.outer(rounds.measure(tuple(ratios.tolist())), targets)
    hits = np.abs(sides) <= tolerance(given.items)
    counts = {"Random": random_trials(hits), "Bisection": bisection_trials(ratios, sides, hits)}
    for name, count in counts.items():
        projected = run.record["seconds"]["start"] + count * trial
        print(f"{name}: {count:.0f} trials of {trial:.0f} s, {projected / cost:.1f} times ours")


if __name__ == "__main__":
    main()
