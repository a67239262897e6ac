"""Finding models, against a small hub on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from simulee import Bound, SimuleeError
from simulee.engine.hardware import Hardware
from simulee.models.memory import GIB, check_fit
from simulee.models.sources import find

COMMIT = "c" * 40


@pytest.fixture
def hub(pair, tmp_path):
    """Serves one tiny model under any name. `hub(name)` simulates with it, in a new process."""
    files = {file.name: file.read_bytes() for file in pair[0].iterdir()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sit.requests.append(self.path)
            if "/resolve/" in self.path:
                body = files[self.path.rpartition("/")[2]]
            elif "/tree/" in self.path:
                tree = [
                    {"type": "file", "path": n, "size": len(b), "oid": n} for n, b in files.items()
                ]
                body = json.dumps(tree).encode()
            else:
                total = 10**13 if "huge" in self.path else 10**5
                siblings = [{"rfilename": name} for name in files]
                weights = {"parameters": {"BF16": total}, "total": total}
                info = {"id": "a/b", "sha": COMMIT, "siblings": siblings, "safetensors": weights}
                body = json.dumps(info).encode()
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    def sit(name):
        sit.requests = []
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_HOME": str(tmp_path / "cache"),
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        }
        code = (
            "from simulee import *; item = Item('q', ItemType.NUMERIC, '1 + 1?', keys=('2',));"
            f"simulate([item], Population({name!r}, {name!r}, max_tokens=2))"
        )
        return subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield sit
    server.shutdown()
    server.server_close()


def test_a_model_is_downloaded_once_and_then_costs_no_request(hub):
    first = hub("test/tiny")
    assert first.returncode == 0, first.stderr
    assert any(path.endswith("model.safetensors") for path in hub.requests)
    assert (hub("test/tiny").returncode, hub.requests) == (0, [])


def test_a_pair_that_cannot_fit_is_refused_before_its_weights_are_asked_for(hub):
    assert "This pair will fit: --upper HuggingFaceTB/" in hub("test/huge").stderr
    assert not any("safetensors" in path for path in hub.requests)


def test_an_unknown_name_gets_a_message(hub):
    assert "no such model: test/absent" in hub("test/absent").stderr


@pytest.mark.parametrize(
    ("free", "half_weights", "advice"),
    [
        (10, True, "--upper HuggingFaceTB/SmolLM3-3B"),
        (10, False, "1.7B"),
        (4, True, "360M"),
        (1, True, "close"),
    ],
)
def test_the_largest_pair_that_fits_is_named(free, half_weights, advice, pair):
    small = Bound(str(pair[0])).locate()
    large = replace(small, model=replace(small.model, parameters=8 * 10**9))
    with pytest.raises(SimuleeError, match=advice):
        check_fit([large, small], Hardware("cpu", "float32", False, half_weights), free * GIB)


def test_a_folder_that_is_not_a_model_says_what_it_lacks(tmp_path):
    with pytest.raises(SimuleeError, match=r"it has no config\.json"):
        find(str(tmp_path))
    for name in ("config.json", "tokenizer_config.json", "model-1.safetensors"):
        (tmp_path / name).write_text("{}")
    index = {"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(SimuleeError, match="it has no model-2"):
        find(str(tmp_path))


def test_a_run_keeps_its_revision_when_the_cache_moves_on(pair, tmp_path, monkeypatch):
    repository = tmp_path / "models--test--tiny"
    for commit, folder in zip(("a" * 40, "b" * 40), pair, strict=True):
        shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("b" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert Bound("test/tiny").locate().revisions == {"test/tiny": "b" * 40}
    assert Bound("test/tiny").locate({"test/tiny": "a" * 40}).fetch().model.name == "a" * 40


@pytest.mark.parametrize("name", ["~nobody9/a", "x" * 300])
def test_a_name_that_no_folder_could_have_gets_a_message(name):
    with pytest.raises(SimuleeError):
        Bound(name).resolved().locate()
