"""One real service on tiny models, met through the official client, plain HTTP and Chromium."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx2
import openai
import psutil
import pytest
from playwright.sync_api import expect
from polars.testing import assert_frame_equal

import simulee
from simulee.students.population import Calibration, Standing
from tests import tiny
from tests.serve.service import SIMULEE, Service
from tests.waiting import until

ROOT, SECRET = Path(__file__).parents[2], "zebraquartz"
HELLO = [{"role": "user", "content": f"What is {SECRET}?"}]
ITEM = {"question": f"{SECRET} 2 + 2?", "options": ["three", "four", "five"], "answer": "four"}
ENDLESS = {"model": "ratio=1", "messages": HELLO, "max_tokens": 2000}


@pytest.fixture(scope="module")
def population(pair, tmp_path_factory):
    """Its upper bound never ends a reply, so a request can be made to last."""
    upper = tiny.save(
        tmp_path_factory.mktemp("upper"), seed=1, max_position_embeddings=4096, ending=0
    )
    short = simulee.Wording(
        working="Work.", choice_examples=(), numeric_examples=(), dialogue="Talk."
    )
    made = simulee.Population(upper, pair[1], ratios=[0.2, 0.6, 1], max_tokens=8, wording=short)
    return replace(made, calibration=Calibration("bank.csv", 9, {"s1": Standing(0.3, 0.31, 9)}))


@pytest.fixture(scope="module")
def service(population, tmp_path_factory):
    population.save((folder := tmp_path_factory.mktemp("service")) / "class.json")
    for name in "serve", "cluster", "actors":
        (folder / f"{name}.py").write_text("raise SystemExit('the user\\'s own file')")
    service = Service(folder, "--population", "class.json", "--dtype", "float32", "--queue", 8)
    service.start()
    yield service
    if service.process.poll() is None:
        service.stop()


def write_bank(path, count):
    rows = [f"q{n},{SECRET} {n} + {n}?,{2 * n},{2 * n + 1},{'AB'[n % 2]}" for n in range(count)]
    path.write_text("\n".join(["id,question,A,B,answer", *rows]))
    return path


def said(service, model="s2", messages=HELLO, **options):
    reply = service.openai.chat.completions.create(model=model, messages=messages, **options)
    return [choice.message.content for choice in reply.choices]


def test_only_health_and_the_empty_page_need_no_key(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    assert len(routes) > 12
    routes += [("get", path) for path in ("/", "/docs", "/openapi.json", "/nowhere")]
    for wrong in None, "Bearer", f"Bearer {service.key}x", f"Basic {service.key}", b"Bearer \xff":
        with httpx2.Client(
            base_url=service.url, headers=wrong and {"Authorization": wrong}
        ) as http:
            passed = {
                path for method, path in routes if http.request(method, path).status_code != 401
            }
        assert passed == {"/", "/health", "/ready"}
    assert len(service.key) >= 32
    assert "s1" not in httpx2.get(service.url).text


def test_it_listens_on_loopback_alone(service):
    sockets = [each for process in service.family for each in process.net_connections("inet")]
    ends = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert {end.removeprefix("::ffff:") for end in ends} - {"::1"} == {"127.0.0.1"}


def test_models_are_the_students_with_their_accuracy(service):
    listed = [(m.id, m.ratio, m.accuracy) for m in service.openai.models.list()]
    assert listed == [("s1", 0.2, 0.31), ("s2", 0.6, None), ("s3", 1, None)]
    assert service.openai.models.retrieve("ratio=0.35").ratio == 0.35


def test_callers_at_once_each_get_the_oracles_tokens(service, population):
    bounds = [tiny.load(Path(bound.model)) for bound in (population.upper, population.lower)]
    turns = [{"role": "system", "content": "Talk."}, *HELLO]
    prompt = bounds[0][1].apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    asked = {0.2: {"model": "s1"}, 0.6: {"model": "s2"}, 0.4: {"model": "ratio=0.4"}}
    asked[0.5] = {"model": "s1", "extra_body": {"ratio": 0.5}}
    with ThreadPoolExecutor(4) as callers:
        create = service.openai.chat.completions.create
        replies = callers.map(lambda options: create(messages=HELLO, **options), asked.values())
    for ratio, reply in zip(asked, replies, strict=True):
        tokens = tiny.oracle(*bounds, prompt, ratio, 8)
        assert reply.choices[0].message.content == bounds[0][1].decode(
            tokens, skip_special_tokens=True
        )
        assert reply.choices[0].finish_reason == ("length" if len(tokens) == 8 else "stop")
        assert reply.usage.completion_tokens == len(tokens)
        assert reply.usage.prompt_tokens == len(tiny.encode(bounds[0][1], prompt))


def test_sampling_options(service):
    sampled = {"temperature": 1.5, "n": 3}
    first = said(service, seed=1, **sampled)
    assert len(set(first)) == 3
    assert said(service, seed=1, **sampled) == first != said(service, seed=2, **sampled)
    assert said(service, **sampled) != said(service, **sampled)
    assert said(service, top_p=0, **sampled) == said(service) * 3
    assert said(service, temperature=1e-300, frequency_penalty=0, user="me", stop=None) == said(
        service
    )
    for field in "max_tokens", "max_completion_tokens":
        reply = service.openai.chat.completions.create(model="s3", messages=HELLO, **{field: 11})
        assert (reply.usage.completion_tokens, reply.choices[0].finish_reason) == (11, "length")


def test_a_stream_adds_up_to_the_same_reply_whatever_stops_it(service):
    options = {
        "model": "s3",
        "messages": HELLO,
        "temperature": 1,
        "seed": 3,
        "n": 2,
        "max_tokens": 50,
    }
    whole = said(service, **options)[0]
    stop = next(whole[n : n + 6] for n in range(15, len(whole)) if whole[n : n + 6].isascii())
    for stops in [], [stop, "never written"]:
        plain = service.openai.chat.completions.create(stop=stops, **options)
        *chunks, last = service.openai.chat.completions.create(
            stop=stops, stream=True, stream_options={"include_usage": True}, **options
        )
        assert last.usage == plain.usage
        for choice in plain.choices:
            own = [c for chunk in chunks for c in chunk.choices if c.index == choice.index]
            assert "".join(c.delta.content or "" for c in own) == choice.message.content
            assert (own[0].delta.role, own[-1].finish_reason) == ("assistant", choice.finish_reason)
            assert stops or len(own) > 3
    assert plain.choices[0].message.content == whole[: whole.index(stop)]


@pytest.mark.parametrize(
    ("change", "status", "named"),
    [
        ({"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}, 404, "model"),
        ({"model": "tutor"}, 404, "model"),
        ({"model": "ratio=nan"}, 404, "model"),
        ({"ratio": 1.5}, 400, "ratio"),
        ({"temperature": float("nan")}, 400, "temperature"),
        ({"logprobs": True}, 400, "logprobs"),
        ({"frequency_penalty": 1}, 400, "frequency_penalty"),
        ({"tools": [{"type": "function"}]}, 400, "tools"),
        ({"n": 17}, 400, "n"),
        ({"max_tokens": 10**9}, 400, "max_tokens"),
        ({"stop": ""}, 400, "stop.0"),
        ({"messages": []}, 400, "messages"),
        ({"messages": [{"role": "tool", "content": SECRET}]}, 400, "messages.0.role"),
        (
            {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
            400,
            "messages.0.content",
        ),
        ({"messages": [{"role": "user", "content": f"{SECRET}\ud800"}]}, 400, "messages"),
        (
            {"messages": [{"role": "user", "content": SECRET * 900}], "stream": True},
            400,
            "messages",
        ),
        ({"messages": [{"role": "user", "content": "x" * 2**20}]}, 413, None),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(change, status, named, service):
    body = json.dumps({"model": "s1", "messages": HELLO} | change)
    headers = {"Content-Type": "application/json"}
    response = service.http.post("/v1/chat/completions", content=body, headers=headers)
    assert (response.status_code, response.json()["error"]["param"]) == (status, named)


def test_a_body_that_is_not_json_or_never_ends_is_refused(service):
    headers = {"Content-Type": "application/json"}
    for body, status in (
        (b"{", 400),
        (b"[" * 10**5, 400),
        (b"\xff", 400),
        (iter([b" " * 2**16] * 17), 413),
    ):
        response = service.http.post("/v1/answers", content=body, headers=headers)
        assert (response.status_code, response.json()["error"]["type"]) == (
            status,
            "invalid_request_error",
        )


def test_a_full_queue_refuses_at_once_and_callers_who_leave_free_their_places(service):
    def is_taken():
        response = service.http.post("/v1/chat/completions", json=ENDLESS | {"max_tokens": 1})
        assert response.is_success or (response.status_code, response.headers["Retry-After"]) == (
            429,
            "2",
        )
        return response.is_success

    written = service.metric('tokens_total{kind="completion"}')
    with service.openai.chat.completions.create(stream=True, n=8, **ENDLESS):
        assert not is_taken()
    until(is_taken)
    with pytest.raises(openai.APITimeoutError):
        service.openai.chat.completions.create(n=8, timeout=0.5, **ENDLESS)
    until(is_taken)
    until(lambda: service.metric("in_flight") == 0)
    assert service.metric('tokens_total{kind="completion"}') == written + 2  # neither was finished
    assert service.metric('requests_total{route="/v1/chat/completions",status="429"}') >= 1


def test_the_class_answers_as_it_would_in_a_run(service, population):
    others = [
        {"question": "6 × 7?", "answer": 42},
        {"question": "Why?", "answer": "It is.", "type": "open"},
    ]
    choice, number, written = service.http.post(
        "/v1/answers", json={"items": [ITEM, *others]}
    ).json()["items"]
    item = simulee.Item("1", "single_choice", ITEM["question"], ITEM["options"], "B")
    expected = simulee.simulate([item], population, dtype="float32", second_look=False)
    assert [r["text"] for r in choice["responses"]] == expected.responses["text"].to_list()
    assert choice["p_correct"] == pytest.approx(expected.items["p_correct"][0], abs=1e-5)
    assert choice["difficulty"] == pytest.approx(expected.items["difficulty"][0], abs=1e-4)
    assert choice["options"][1]["share"] == pytest.approx(choice["p_correct"])
    assert sum(option["share"] for option in choice["options"]) == pytest.approx(1)
    assert (number["type"], written["responses"][-1]["status"]) == ("numeric", "ok")

    paper = {"items": [ITEM], "ratios": [0, 0.5]}
    (own,) = service.http.post("/v1/answers", json=paper).json()["items"]
    assert [r["ratio"] for r in own["responses"]] == [0, 0.5]
    for items, message in ([ITEM, ITEM | {"answer": "Z"}], "item 2"), ([ITEM] * 21, "at most 20"):
        assert (
            message
            in service.http.post("/v1/answers", json={"items": items}).json()["error"]["message"]
        )


def test_a_job_is_a_run_folder_with_results_a_report_and_deletion(service, tmp_path):
    (bank := tmp_path / "bank").write_text(f"{SECRET}?\nA. yes\nB. no\nC. perhaps\nANSWER: B\n")
    job = service.submit(bank, "../../aiken <b>.txt").json()
    assert (job["bank"], job["items"]) == ("aiken _b_.txt", 1)
    service.job_once(job["id"], lambda job: job["status"] == "finished")
    path, jobs = f"/v1/jobs/{job['id']}", service.folder / "simulee-jobs"
    results = service.http.get(f"{path}/results").json()
    assert results["items"] == simulee.load_run(jobs / job["id"]).items.to_dicts()
    assert all(service.http.get(f"{path}/files/{name}").is_success for name in results["files"])
    assert SECRET in service.http.get(f"{path}/report").text
    for name in "replies", "..%2Fjobs.json":
        assert service.http.get(f"{path}/files/{name}").status_code == 404
    assert service.http.delete(path).status_code == 204
    assert service.http.get(path).status_code == 404

    bank.write_text("Frage;Loesung\nWie viel?;3")
    refused = service.submit(bank, "mine.csv").json()["error"]["message"]
    assert refused.startswith("mine.csv")
    assert {file.name for file in jobs.rglob("*.*")} == {"jobs.json", ".simulee-lock"}
    assert service.submit(bank, columns="question=Frage").json()["error"]["param"] == "columns"
    columns = json.dumps({"question": "Frage", "answer": "Loesung"})
    job = service.submit(bank, "mine.csv", columns=columns).json()
    assert service.http.delete(f"/v1/jobs/{job['id']}").is_success


def test_the_page(service, browser, tmp_path):
    page, asked, faults = browser.new_page(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    expect.set_options(timeout=60_000)
    page.goto(service.url)
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#entry [role=alert]")).to_contain_text("key is missing or wrong")
    page.goto(service.link)
    page.get_by_label("Question").fill(ITEM["question"])
    assert service.key not in page.url
    page.get_by_label("one to a line").fill("A. <img src=x>\n\nB. four\nC. five")
    page.get_by_label("Right answer").fill("b")
    page.get_by_text("Ask the class").click()
    expect(page.locator("#shares td").first).to_have_text("A. <img src=x>")
    paper = {"items": [ITEM | {"options": ["<img src=x>", "four", "five"]}]}
    for response in service.http.post("/v1/answers", json=paper).json()["items"][0]["responses"]:
        expect(page.locator("#who")).to_contain_text(response["student"])
        assert page.locator("#working").text_content().startswith(response["text"].strip()[:3])
        page.locator("#slider").press("ArrowRight")

    text = write_bank(tmp_path / "bank.csv", 6).read_text()
    dropped = page.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'my.csv')); return d }",
        text,
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    with page.expect_download() as saved:
        page.get_by_text("Save the workbook").click()
    assert saved.value.path().read_bytes().startswith(b"PK")
    page.get_by_text("Read the report").click()
    report = page.frame_locator("iframe")
    report.locator("#table tbody th button").first.click()
    expect(report.locator("#table .js-plotly-plot")).to_be_visible()
    report.locator("nav a").last.click()
    expect(report.get_by_role("heading", name="How far to trust it")).to_be_in_viewport()
    page.get_by_text("Delete").press("Enter")
    expect(page.locator("#jobs > li")).to_have_count(0)
    page.get_by_text("API reference").press("Enter")
    expect(page.frame_locator("iframe").get_by_text("POST /v1/answers")).to_be_visible()
    assert faults == []
    assert all(url.removeprefix("blob:").startswith(service.url) for url in asked)


def test_the_example_runs_the_class_against_a_tutor(service, tmp_path):
    command = [
        sys.executable,
        ROOT / "examples" / "tutoring.py",
        write_bank(tmp_path / "bank.csv", 1),
    ]
    command += [
        "--url",
        f"{service.url}/v1",
        "--tutor-url",
        f"{service.url}/v1",
        "--tutor-model",
        "s3",
    ]
    command += ["--turns=2", "--tokens=4", "--tutor-tokens=4", "--out", tmp_path / "out.jsonl"]
    keys = dict.fromkeys(("SIMULEE_API_KEY", "TUTOR_API_KEY"), service.key)
    assert "turn 2" in subprocess.check_output(command, env=keys, encoding="utf-8")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert sorted((r["student"], r["arm"], len(r["turns"]), len(r["right"])) for r in rows) == [
        (student, arm, 4, 2) for student in ("s1", "s2", "s3") for arm in ("control", "tutored")
    ]


def test_a_second_service_cannot_take_the_port_or_the_jobs(service):
    for port, message in (service.url.rpartition(":")[2], "cannot listen"), ("0", "another --jobs"):
        command = [SIMULEE, "serve", *service.options, "--port", port]
        done = subprocess.run(
            command, cwd=service.folder, capture_output=True, text=True, timeout=60
        )
        assert (done.returncode, message in done.stderr) == (2, True)


def test_a_job_gives_way_to_chat_and_outlives_cancelling_each_replica_and_a_restart(
    service, population, tmp_path
):
    bank = write_bank(tmp_path / "bank.csv", 160)
    job, before = service.submit(bank).json()["id"], said(service)

    def advance():
        done = service.job_once(job, lambda job: job["status"] == "running")["progress"]["done"]
        service.job_once(job, lambda job: job["progress"]["done"] > done)

    advance()
    assert said(service) == before
    assert service.http.post(f"/v1/jobs/{job}/cancel").json()["status"] == "cancelled"
    assert service.http.get(f"/v1/jobs/{job}/results").status_code == 409
    until(lambda: service.metric("in_flight") == 0)
    service.http.post(f"/v1/jobs/{job}/resume")

    advance()
    stream = service.openai.chat.completions.create(stream=True, **ENDLESS)
    service.replica("pair").kill()
    with pytest.raises(openai.APIError, match="another is starting"):
        list(stream)
    assert service.http.get("/health").is_success
    until(lambda: service.http.get("/ready").is_success)
    assert said(service) == before

    advance()
    service.replica("front").kill()
    advance()
    logs = Path(service.replica("front").environ()["HOME"]).rglob("*")
    logged = b"".join(file.read_bytes() for file in logs if file.is_file())
    assert (bool(logged), SECRET.encode() in logged, service.key.encode() in logged) == (
        True,
        False,
        False,
    )
    family, printed = service.family, service.stop()
    assert (service.process.returncode, "Traceback" in printed, SECRET in printed) == (
        0,
        False,
        False,
    )
    assert not [p for p in psutil.wait_procs(family, 10)[1] if p.status() != psutil.STATUS_ZOMBIE]

    service.start(key="my own key")
    assert "my own key" not in service.printed
    service.job_once(job, lambda job: job["status"] == "finished")
    served = simulee.load_run(service.folder / "simulee-jobs" / job)
    assert 0 < served.record["items"]["sat_this_time"] < 160
    straight = simulee.simulate(bank, population, dtype="float32")
    assert_frame_equal(served.responses, straight.responses, abs_tol=1e-4)
