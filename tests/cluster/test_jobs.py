"""`ray job submit` on a real cluster of several nodes, with tokens, writing to an object store."""

import json
import os
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import Mock, patch

import httpx2
import polars as pl
import psutil
import pytest
import ray
import yaml
from polars.testing import assert_frame_equal
from ray.tune import ExperimentAnalysis

import simulee
from actors.launch import open_pool
from simulee.engine.requests import results_of
from simulee.stores import Stored, fetched
from tests.cluster.conftest import free_ports
from tests.cluster.nodes import started
from tests.engine.helpers import ask
from tests.engine.test_student_mode import hal
from tests.waiting import until

ROOT, SECRET, KEY = Path(__file__).parents[2], "zebraquartz", "the service's key"


@pytest.fixture(scope="module")
def nodes(bucket):
    with patch.dict(os.environ, SIMULEE_API_KEY=KEY), started(workers=2) as nodes:
        yield nodes


def write_bank(path, count):
    rows = [f"q{n},{SECRET} {n} + {n}?,{2 * n},{2 * n + 1},{'AB'[n % 2]}" for n in range(count)]
    path.write_text("\n".join(["id,question,A,B,answer", *rows]))
    return path


def test_a_run_outlives_each_actor_a_node_and_its_driver(nodes, bucket, pair, tmp_path):
    bank = write_bank(tmp_path / "bank.csv", 300)
    population = simulee.Population(*pair, students=3, temperature=0.7, max_tokens=8)
    population.save(tmp_path / "class.json")
    arguments = ["simulate", "bank.csv", "--population", "class.json", "--out", f"{bucket}/run"]
    arguments += ["--dtype", "float32", "--no-second-look"]
    job, replies = nodes.submit(tmp_path, *arguments), Stored.at(f"{bucket}/run/replies")

    def working(killed=()):
        """Waits for a new pair to store something, and returns its upper and lower actor."""

        def both():
            assert job.poll() is None, job.stdout.read()
            found = nodes.actors("EngineActor") + nodes.actors("LowerActor")
            return len(found) == 2 and not set(found) & set(killed) and found

        actors, before = until(both), len(replies.files())
        until(lambda: len(replies.files()) > before)
        return actors

    upper, lower = actors = working()
    assert upper[1] != lower[1]
    psutil.Process(upper[0]).kill()
    _, lower = actors = working(actors)
    psutil.Process(lower[0]).kill()
    upper, _ = actors = working(actors)
    lost = next(node for node in nodes.cluster.worker_nodes if node.node_id == upper[1])
    nodes.cluster.remove_node(lost, allow_graceful=False)
    nodes.add()
    working(actors)
    (driver,) = [
        j
        for j in ray._private.state.jobs()
        if not j["IsDead"] and "-m cluster" in j["Entrypoint"] and "simulate" in j["Entrypoint"]
    ]
    psutil.Process(driver["DriverPid"]).kill()
    assert job.communicate(timeout=60)[0].count("A pair stopped") >= 3

    until(lambda: ray.available_resources().get("GPU") == 2)
    (tmp_path / "note.txt").write_text("Another upload, so the job's files are in a new folder.")
    assert "2 pairs" in nodes.run(tmp_path, *arguments, "--placement", "together")
    run = simulee.load_run(f"{bucket}/run")
    assert 0 < run.record["items"]["sat_this_time"] < 300
    undisturbed = simulee.simulate(bank, population, dtype="float32", second_look=False)
    assert_frame_equal(run.responses, undisturbed.responses, abs_tol=1e-4)
    until(lambda: ray.available_resources().get("GPU") == 2)


def test_one_job_trains_another_calibrates_and_a_third_sweeps_through_the_store(
    nodes, bucket, pair, tmp_path
):
    write_bank(tmp_path / "bank.csv", 12)
    rows = [{"question": f"What is {n}?", "wrong": "It is 12"} for n in range(4)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    nodes.run(
        *(tmp_path, "train", "lower", "rows.jsonl", "--model", pair[1], "--epochs", 1),
        *("--out", f"{bucket}/lower", "--workers", 2),
    )
    assert not [name for name in Stored.at(f"{bucket}/lower").files() if "/" in name]

    (tmp_path / "scores.csv").write_text("name,score\nann,40%\nraj,60%\nlee,50%\nkim,50%")
    nodes.run(
        *(tmp_path, "calibrate", "bank.csv", "--scores", "scores.csv", "--groups", 2, "--nearest"),
        *("--upper", pair[0], "--lower", f"{bucket}/lower", "--max-tokens", 3, "--pairs", 1),
        *("--placement", "together", "--dtype", "float32", "--out", f"{bucket}/class.json"),
    )
    figures = simulee.Population.load(f"{bucket}/class.json").calibration.students
    assert [each.target for each in figures.values()] == [0.45, 0.55]
    experiment = fetched(f"{bucket}/class-search/tune")
    assert ExperimentAnalysis(experiment).trials
    assert not any(SECRET.encode() in f.read_bytes() for f in experiment.rglob("*") if f.is_file())

    options = {"population": f"{bucket}/class.json", "dtype": "float32", "placement": "together"}
    sweep = {
        "banks": [{"path": "bank.csv"}],
        "options": options | {"second_look": False, "pairs": 1},
    }
    (tmp_path / "sweep.yaml").write_text(yaml.dump(sweep))
    nodes.run(tmp_path, "sweep", "sweep.yaml", "--out", f"{bucket}/sweep")
    (row,) = pl.read_csv(fetched(f"{bucket}/sweep/results.csv")).rows(named=True)
    accuracies = sorted(each.accuracy for each in figures.values())
    assert [row["weakest"], row["strongest"]] == pytest.approx(accuracies, abs=1e-4)


def test_the_serve_config_deploys_a_hal_class_that_grows_under_load(nodes, bucket, tmp_path):
    tuned = str(hal(tmp_path)[1].adapter)
    config = yaml.safe_load((ROOT / "serve_config.yaml").read_text())
    config["http_options"]["port"] = port = free_ports(1)[0]
    (app,) = config["applications"]
    app["args"] = {"upper": tuned, "lower": tuned, "ratios": [0], "jobs": f"{bucket}/jobs"}
    app["deployments"][0]["ray_actor_options"]["num_cpus"] = 1
    app["deployments"][0]["autoscaling_config"] |= {
        "upscale_delay_s": 0,
        "look_back_period_s": 2,
        "metrics_interval_s": 1,
    }
    (tmp_path / "serve.yaml").write_text(yaml.dump(config))
    serve, address = (
        Path(sys.executable).with_name("serve"),
        f"--address=http://127.0.0.1:{nodes.port}",
    )
    subprocess.run([serve, "deploy", tmp_path / "serve.yaml", address], check=True)
    try:
        until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        http = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {KEY}"},
            timeout=60,
        )
        until(lambda: http.get("/ready").is_success)
        assert [model["id"] for model in http.get("/v1/models").json()["data"]] == ["s1", "tutor"]
        turns = [{"role": "system", "content": "Talk."}, {"role": "user", "content": "Hi"}]
        sampled = {"temperature": 1, "n": 8, "max_tokens": 6}
        student, tutor = (
            http.post(
                "/v1/chat/completions", json={"model": name, "messages": turns, **sampled}
            ).json()["choices"]
            for name in ("s1", "tutor")
        )
        assert all(any(c["message"]["content"] for c in choices) for choices in (student, tutor))
        assert "hal]" not in repr(student + tutor)

        bank = write_bank(tmp_path / "bank.csv", 5000)
        job = http.post("/v1/jobs", files={"bank": (bank.name, bank.read_bytes())}).json()["id"]
        until(lambda: len(nodes.actors("ServeReplica:simulee:pair")) == 2)
        until(Stored.at(f"{bucket}/jobs/{job}/replies").files)
        assert http.delete(f"/v1/jobs/{job}").is_success
        assert Stored.at(f"{bucket}/jobs").files() == ["jobs.json"]
    finally:
        subprocess.run([serve, "shutdown", "--yes", address], check=True)
    until(lambda: ray.available_resources().get("GPU") == 2)


def test_a_busy_pool_grows_onto_a_node_that_joins(nodes, pair):
    nodes.cluster.remove_node(next(iter(nodes.cluster.worker_nodes)))
    until(lambda: ray.cluster_resources()["GPU"] == 1)
    bounds = [simulee.Bound(str(folder)).locate() for folder in pair]
    with open_pool(*bounds, "float32", embedded=False) as (pool, _):
        assert len(pool.pairs) == 1
        nodes.add()
        results = results_of(pool, (ask(f"Question {n}") for n in range(20_000)))
        assert any(pool.pairs[1:] and pool.pairs[1].held for _ in results)


def test_a_job_refuses_an_output_that_would_be_deleted_with_it(nodes, tmp_path):
    (tmp_path / "sweep.yaml").write_text("banks: [bank.csv]")
    job = nodes.submit(tmp_path, "sweep", "sweep.yaml", "--out", "results")
    assert "deleted after it" in job.communicate(timeout=100)[0]


def test_the_job_server_wants_its_token(nodes):

    connection = HTTPConnection("127.0.0.1", nodes.port)
    connection.request("GET", "/api/jobs/")
    assert connection.getresponse().status == 401


def test_a_store_refuses_what_a_folder_would(bucket, pair, tmp_path, monkeypatch):
    def simulate(out, students=1):
        population = simulee.Population(*pair, students=students, max_tokens=2)
        simulee.simulate(write_bank(tmp_path / "bank.csv", 3), population, out)

    Stored.at(f"{bucket}/theirs/thesis.txt").put(b"mine")
    simulate(f"{bucket}/ours")
    for out, message in {
        f"{bucket}/theirs": "holds other files",
        f"{bucket}/ours": f"{bucket}/ours holds a run with other settings",
        "nonsense://run": "cannot use",
        "s3://name:key@tests/run": "must not hold a key",
    }.items():
        with pytest.raises(simulee.SimuleeError, match=message):
            simulate(out, students=2)
    assert Stored.at(f"{bucket}/theirs").files() == ["thesis.txt"]
    with monkeypatch.context() as cut, pytest.raises(simulee.SimuleeError, match="cannot use"):
        cut.setattr("pyarrow.fs.copy_files", Mock(side_effect=OSError("the line dropped")))
        fetched(f"{bucket}/ours")
    assert len(simulee.load_run(f"{bucket}/ours").items) == 3
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    with pytest.raises(simulee.SimuleeError, match=r"cannot use .* credentials"):
        simulate(f"{bucket}/ours")


def test_the_cluster_file_fits_rays_schema_and_opens_nothing():
    from ray.autoscaler._private.util import validate_config

    validate_config(config := yaml.safe_load(text := (ROOT / "ray_cluster.yaml").read_text()))
    assert "0.0.0.0" not in text
    assert config["provider"]["use_internal_ips"]
    assert all(
        t["node_config"]["SecurityGroupIds"] for t in config["available_node_types"].values()
    )
