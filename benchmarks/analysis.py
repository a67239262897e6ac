"""Time and peak memory of the commands that load no model, and the page's responsiveness."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import made_up
from benchmarks.command import command
from simulee.analysis import irt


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
        bank, answers = folder / "bank.csv", folder / "answers.csv"
        for count in (100_000, *[1_000_000] * large):
            made_up.bank(bank, count)
            print(f"check, {count:,} items: {command('check', bank, stdout=DEVNULL)}")
        for students, items in ((1000, 2000), *[(10_000, 2000)] * large):
            scores, slopes = made_up.answers(answers, students, items)
            line = answers, "--bank", made_up.bank(bank, items), "--out", folder / f"run{students}"
            cost = command("analyse", *line, stdout=DEVNULL)
            print(f"analyse, {students:,} students x {items:,} items: {cost}")
            began = time.perf_counter()
            ratio = np.nanmedian(irt.fit(scores, rasch=False).slope / slopes)
            print(f"  2PL alone: {time.perf_counter() - began:.1f} s; slopes {ratio:.3f} of true")
        page(folder / "run1000" / "report.html")


if __name__ == "__main__":
    main()
