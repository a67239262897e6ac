"""Time and peak memory of the commands that load no model, and the page's responsiveness."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright
from scipy.special import expit

from simulee.analysis import irt


def command(label: str, *arguments: object) -> None:
    began = time.perf_counter()
    line = [sys.executable, "-m", "cluster", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, label
    print(f"{label}: {time.perf_counter() - began:.1f} s, {usage.ru_maxrss / 2**10:,.0f} MiB")


def bank(folder: Path, count: int) -> Path:
    rows = (
        f'q{n},"A train covers {n} km in {n % 9 + 2} hours. What is \\(\\frac{{{n}}}{{t}}\\)?",'
        f"{n + 1} km/h,{n + 2} km/h,{n + 3} km/h,{n + 4} km/h,{'ABCD'[n % 4]},topic {n % 50}\n"
        for n in range(count)
    )
    (file := folder / f"bank{count}.csv").write_text(
        "id,question,A,B,C,D,answer,topic\n" + "".join(rows)
    )
    return file


def answers(folder: Path, students: int, items: int) -> tuple[Path, np.ndarray, np.ndarray]:
    """A wide table of choices for `bank`, its scores, and the true slopes."""
    rng = np.random.default_rng(0)
    slopes, ability = rng.uniform(0.5, 2, items), rng.normal(size=(students, 1))
    right = rng.random((students, items)) < expit(slopes * (ability - rng.normal(size=items)))
    picks = (np.arange(items) + ~right * rng.integers(1, 4, right.shape)) % 4
    frame = pl.DataFrame(picks, schema=[f"q{n}" for n in range(items)], orient="row")
    file = folder / f"answers{students}x{items}.csv"
    frame.select(pl.all().replace_strict(range(4), list("ABCD"))).write_csv(file)
    return file, right.astype(float), slopes * ability.std()


def page(file: Path) -> None:
    """Each action is timed in the page, up to the next painted frame."""
    actions = {
        "sort": "document.querySelector('#table .figure button').click()",
        "search": "(box.value = 'train 7'), box.dispatchEvent(new Event('input'))",
        "clear": "(box.value = ''), box.dispatchEvent(new Event('input'))",
        "open an item": "document.querySelector('#table tbody button').click()",
    }
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        tab.goto(file.as_uri())
        seconds = time.perf_counter() - began
        print(f"page of {file.stat().st_size / 1e6:.1f} MB: loads in {seconds:.1f} s")
        for name, action in actions.items():
            taken = tab.evaluate(f"""async () => {{
                const painted = () =>
                    new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
                await painted();
                const box = document.getElementById("search"), began = performance.now();
                {action};
                await painted();
                return performance.now() - began;
            }}""")
            print(f"  {name}: {taken:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also ten times the sizes")
    large = parser.parse_args().large
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for count in (200, 100_000, *[1_000_000] * large):
            command(f"check, {count:,} items", "check", bank(folder, count))
        for students, items in ((200, 40), (1000, 2000), *[(10_000, 2000)] * large):
            file, scores, slopes = answers(folder, students, items)
            size, out = f"{students:,} students x {items:,} items", folder / f"run{students}"
            command(
                f"analyse, {size}", "analyse", file, "--bank", bank(folder, items), "--out", out
            )
            began = time.perf_counter()
            ratio = np.nanmedian(irt.fit(scores, rasch=False).slope / slopes)
            print(f"  2PL alone: {time.perf_counter() - began:.1f} s; slopes {ratio:.3f} of true")
        page(folder / "run1000" / "report.html")


if __name__ == "__main__":
    main()
