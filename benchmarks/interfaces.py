"""Every command and interface on tiny random models, which leaves all but their arithmetic."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import made_up
from benchmarks.command import Cost, command, measured, python
from cluster import runtime

CLASS = "--upper ../upper --lower ../lower --max-tokens 8"
TUNED = "--model ../lower --epochs 1"
COMMANDS = {
    "check": "check bank.csv",
    "analyse": "analyse answers.csv --bank bank.csv --out real",
    "simulate": f"simulate bank.csv {CLASS} --out run",
    "simulate, one item edited": f"simulate edited.csv {CLASS} --out run",
    "simulate, new anchors": f"simulate edited.csv {CLASS} --out run --anchors truth.csv",
    "evaluate": "evaluate run --truth truth.csv",
    "calibrate": f"calibrate bank.csv {CLASS} --targets 0.1,0.2 --nearest --out class.json",
    "sweep": "sweep sweep.json --out sweep",
    "train lower": f"train lower rows.jsonl {TUNED} --out weak",
    "train hal": f"train hal rows.jsonl {TUNED} --out hal",
    "train scorer": f"train scorer rows.jsonl {TUNED} --out scorer",
    "audit": "audit hal --tasks bank.csv",
}
IN_PYTHON = (
    "import simulee as s; "
    "s.simulate('bank.csv', s.Population('../upper', '../lower', max_tokens=8), 'python')"
)
Costs = Iterator[tuple[str, Cost]]


def write_inputs(folder: Path, items: int) -> None:
    folder.mkdir()
    bank = made_up.bank(folder / "bank.csv", items)
    (folder / "edited.csv").write_text(bank.read_text().replace("covers 1 km", "goes 1 km"))
    made_up.answers(folder / "answers.csv", 2 * items, items)
    made_up.truth(folder / "truth.csv", items // 2)
    made_up.training_rows(folder / "rows.jsonl", 2 * items)
    options = {"upper": "../upper", "lower": "../lower", "max_tokens": 8}
    grid = {"method": ["ps2", "vanilla"]}
    sweep = {"banks": [{"path": "bank.csv", "truth": "truth.csv"}], "options": options}
    (folder / "sweep.json").write_text(json.dumps(sweep | {"grid": grid}))


def commands(folder: Path) -> Costs:
    for name, line in COMMANDS.items():
        yield name, command(*line.split(), cwd=folder, stdout=subprocess.DEVNULL)


def in_python(folder: Path) -> Costs:
    yield "simulate, in Python", python("-c", IN_PYTHON, cwd=folder)


def over_http(folder: Path) -> Costs:
    from tests.serve.service import Service

    service = Service(folder, *CLASS.split())
    with measured() as starting:
        service.start()
    try:
        with measured() as cost:
            job = service.submit(folder / "bank.csv").json()["id"]
            while (status := service.job_once(job, bool)["status"]) in ("queued", "running"):
                time.sleep(0.5)
            assert status == "finished"
    finally:
        service.stop()
    yield from {"serve, until ready": starting, "a job over HTTP": cost}.items()


def submitted(folder: Path) -> Costs:
    from tests.cluster.nodes import started

    (inputs := folder / "job").mkdir()
    (inputs / "bank.csv").write_bytes((folder / "bank.csv").read_bytes())
    line = f"simulate bank.csv {CLASS} --pairs 1 --out {folder}/submitted"
    with started(workers=1) as nodes, measured() as cost:
        nodes.run(inputs, *line.replace("..", str(folder.parent)).split())
    yield "simulate, as a Ray job", cost


def main() -> None:
    interfaces = {f.__name__: f for f in (commands, in_python, over_http, submitted)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[20, 1000])
    parser.add_argument("--only", choices=interfaces, nargs="+", default=interfaces)
    given = parser.parse_args()
    os.environ.update(runtime.ALWAYS | runtime.EMBEDDED)  # for the cluster that takes the job
    with tempfile.TemporaryDirectory() as scratch:
        made_up.tiny_pair(Path(scratch))
        for items in given.items:
            write_inputs(folder := Path(scratch, str(items)), items)
            for interface in given.only:
                for name, cost in interfaces[interface](folder):
                    print(f"{items:,} items, {name}: {cost}", flush=True)


if __name__ == "__main__":
    main()
