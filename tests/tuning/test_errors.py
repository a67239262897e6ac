"""Writing errors, with a generator behind a server of the test's own."""

import json
import threading
import time
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from simulee import Item, SimuleeError
from simulee.engine.requests import Reply
from tests.engine.helpers import load
from tuning import endpoint
from tuning.errors import Brief, Kind, Rejected, briefs
from tuning.folder import AdapterFolder
from tuning.generation import generate
from tuning.lower import read_errors

CHOICE = Item("c", "single_choice", "What is 12 / -4?", ("-3", "3", "48", "8"), "A")
NUMBER = Item("n", "numeric", "What is 12 / -4?", keys="-3")
OPEN = Item("o", "open", "Why does ice float?", keys="It is less dense than water.")


def written(working, answer):
    return Reply(0, [0], f" drops the sign.\nWorking: {working}\nAnswer: {answer}", 0, False)


@pytest.mark.parametrize(
    ("item", "reply", "why"),
    [
        (CHOICE, written("12 / 4 = 3.", "A"), "is right"),
        (CHOICE, written("12 / -4 = -3.", "B"), "is right"),
        (NUMBER, written("it is a third of 9.", "-3.0"), "is right"),
        (NUMBER, written("I forgot the sign, so 3.", "3"), "gives itself away"),
        (CHOICE, written("The student gets 3.", "B"), "gives itself away"),
        (CHOICE, written("12 / 4 = 3.", "no idea"), "no answer"),
        (CHOICE, Reply(0, [0], "It is 3.", 0, False), "three lines"),
    ],
)
def test_an_error_that_is_right_or_gives_itself_away_is_rejected(item, reply, why):
    with pytest.raises(Rejected, match=why):
        Brief(item, Kind.CONCEPTUAL, "B").read(reply)


def test_a_distractor_that_shares_the_keys_number_is_still_wrong():
    item = Item("p", "single_choice", "The 8 in 52.681 is?", ("8 hundredths", "8 tenths"), "A")
    brief = Brief(item, Kind.CONCEPTUAL, "B")
    assert brief.read(written("oneths come first, so 8 tenths.", "B"))["wrong_answer"] == "B"


def test_errors_are_steered_to_different_distractors_and_named_misconceptions_come_first():
    item = replace(CHOICE, extra={"misconception_c": "multiplies instead"})
    first, second = briefs(item, tuple(Kind))
    assert (first.target, second.target in "BD") == ("C", True)
    assert "C. 48\nThe cause: multiplies instead" in first.request("").prompts[0][-1].content
    row = first.read(written("12 x 4 = 48.", "**C. 48**"))
    assert (row["wrong"], row["wrong_answer"]) == ("12 x 4 = 48.", "C")


@contextmanager
def serving(troubles):
    """Answers with each of `troubles` in turn, and then properly. Yields its URL and its log."""
    log = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = asked["messages"][-1]["content"]
            log.append((time.monotonic(), self.headers["Authorization"], text))
            status, headers = troubles.pop(0) if troubles else (200, {})
            reply = f"Error: e\nWorking: 12 / 4 = 3.\nAnswer: {'B' if 'A. -3' in text else 3}"
            message = {"content": "No" if "Yes or No" in text else reply}
            body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
            self.send_response(status)
            for header in {"Content-Type": "application/json", **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", log
        server.shutdown()


def test_generation_waits_when_told_resumes_and_sends_no_other_services_key(
    pair, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-host")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer nor-this")
    monkeypatch.setattr(endpoint, "AT_ONCE", 1)
    troubles = [(429, {"Retry-After": "1.2"}), (200, {}), (200, {}), (307, {"Location": "/other"})]
    with serving(troubles) as (url, log):

        def run(weak):
            service = nullcontext(endpoint.Endpoint(url, "big", timeout=20))
            return generate(
                [CHOICE, NUMBER, OPEN], tuple(Kind), weak, lambda: service, AdapterFolder(tmp_path)
            )

        with pytest.raises(SimuleeError, match="status 307"):
            run(lambda: nullcontext(load(pair[1], pair[1])))
        assert (len(log), log[1][0] - log[0][0] >= 1.2) == (4, True)
        made = run(weak=None)  # the style samples are stored
    assert (made["asked"], made["kept"], len(log)) == (6, 6, 4 + 4 + 1)
    assert {key for _, key, _ in log} == {"Bearer none"}
    assert len(read_errors(tmp_path / "errors.jsonl")) == 4 * 2 + 2


def test_a_generator_that_writes_nothing_usable_is_said(pair, tmp_path):
    engine = nullcontext(load(*pair))
    with pytest.raises(SimuleeError, match="none of the 2 errors"):
        generate([CHOICE], tuple(Kind), lambda: engine, lambda: engine, AdapterFolder(tmp_path))
    assert "three lines" in (tmp_path / "rejected.jsonl").read_text()


def test_one_refused_item_stops_nothing_and_edited_errors_are_kept(pair, tmp_path):
    with serving([(400, {})]) as (url, _):
        weak, service = nullcontext(load(*pair)), nullcontext(endpoint.Endpoint(url, "big", 20))
        given = [NUMBER], tuple(Kind), lambda: weak, lambda: service, AdapterFolder(tmp_path)
        assert generate(*given)["kept"] == 1
        given[-1].record["result"] = {}  # what has been trained on must stay as it is
        assert generate(*given)["kept"] == 1
        del given[-1].record["result"]
        (tmp_path / "errors.jsonl").write_text("mine")
        assert generate(*given)["kept"] == 2
    assert (tmp_path / "errors-edited-1.jsonl").read_text() == "mine"


@pytest.mark.parametrize("url", ["localhost:8000", "http://localhost:PORT/v1", "http://[::1/v1"])
def test_a_mistyped_endpoint_gets_a_message(url):
    with pytest.raises(SimuleeError, match="takes an address"):
        endpoint.Endpoint(url, "big", 1)
