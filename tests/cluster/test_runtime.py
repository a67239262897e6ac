"""The settings that keep embedded Ray to itself, read from its live processes."""

import ipaddress
import os
import site
import socket
from pathlib import Path

import psutil
import pytest

from cluster.runtime import embedded, joined
from simulee.errors import SimuleeError

SERVERS = {"gcs_server", "raylet"}  # every other process inherits from these


def test_embedded_ray_is_private_and_leaves_nothing():
    before = dict(os.environ), Path.cwd(), set(psutil.Process().children(recursive=True))
    with embedded(num_cpus=1) as folder:
        import ray

        worker = ray.get(ray.remote(lambda: dict(os.environ)).remote())
        processes = set(psutil.Process().children(recursive=True)) - before[2]
        assert {process.name() for process in processes} >= SERVERS
        for environment in [worker, *(p.environ() for p in processes if p.name() in SERVERS)]:
            assert (Path(environment["HOME"]) / "ray_bootstrap_config.yaml").read_text() == "{}"
            assert environment["RAY_USAGE_STATS_ENABLED"] == "0"
            assert environment["RAY_USAGE_STATS_REPORT_URL"] == "disabled://"
            assert environment["RAY_AUTH_MODE"] == "token"
            assert len(environment["RAY_AUTH_TOKEN"]) == 64
            assert environment["HF_HUB_OFFLINE"] == "1"
            assert environment["PYTHONUSERBASE"] == site.getuserbase()
        sockets = [each for process in processes for each in process.net_connections("inet")]
        assert any(each.status == psutil.CONN_LISTEN for each in sockets)
        for address in [end for each in sockets for end in (each.laddr, each.raddr) if end]:
            assert ipaddress.ip_address(address.ip.removeprefix("::ffff:")).is_loopback
        assert folder.stat().st_mode & 0o777 == 0o700
    assert before[0].items() <= os.environ.items()
    assert Path.cwd() == before[1]
    assert not folder.exists()
    _, alive = psutil.wait_procs(processes, timeout=20)
    assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []


def test_an_address_where_nothing_listens_gets_a_message():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(SimuleeError, match=f"cannot join Ray at {address}"), joined(address):
            pass


def test_a_job_whose_folder_would_shadow_our_modules_is_refused(tmp_path, monkeypatch):
    (job := tmp_path / "runtime_resources/working_dir_files/job").mkdir(parents=True)
    (job / "actors.py").touch()
    monkeypatch.chdir(job)
    with pytest.raises(SimuleeError, match=r"your actors\.py"), joined("auto"):
        pass
