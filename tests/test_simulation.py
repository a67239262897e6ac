"""The Python interface and the run folder, on tiny models."""

import json
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import simulee
from simulee import Item, ItemType, Population, SimuleeError
from simulee.runs import RunFolder
from simulee.simulation import in_process
from simulee.students import prompts
from tests import tiny

CHOICE = ItemType.SINGLE_CHOICE
ITEMS = [Item(f"q{n}", CHOICE, f"What is {n} + 1?", ("1", "2", "3"), ("B",)) for n in range(6)]


@pytest.fixture
def population(pair):
    return Population(*pair, ratios=[0, 0.5, 1], max_tokens=6)


@pytest.fixture
def sit(population, tmp_path):
    """Simulates into one folder, and lists in `sit.asked` what the engine was last asked."""

    @contextmanager
    def watched(*arguments):
        with in_process(*arguments) as (engine, hardware):
            submit = engine.submit
            engine.submit = lambda request: (sit.asked.append(request), submit(request))
            yield engine, hardware

    def sit(items=ITEMS, population=population, **options):
        sit.asked = []
        return simulee.simulate(items, population, tmp_path / "run", launch=watched, **options)

    return sit


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("working", [True, False])
def test_every_type_is_sat_and_the_folder_holds_what_was_returned(
    working, pair, example_bank, sit, tmp_path
):
    run = sit(example_bank, Population(*pair, students=3, max_tokens=6, working=working))
    assert run.responses.shape[0] == sum(run.record["counts"].values()) == 60
    assert set(run.items["type"]) == set(ItemType)
    assert run.items["subject"][0] == "maths"
    assert (
        run.responses["score"].is_null().equals(run.responses["status"] != "ok", check_names=False)
    )
    means = run.responses.group_by("item", maintain_order=True).agg(pl.col("expected").mean())
    assert run.items["p_correct"].to_list() == pytest.approx(means["expected"].to_list())
    stored = simulee.load_run(tmp_path / "run")
    assert_frame_equal(stored.items, run.items)
    assert_frame_equal(stored.responses, run.responses)
    assert Population.from_json(stored.record["population"]).working == working


def test_prompt_and_text_reproduce_under_the_oracle(pair, population):
    upper, lower = map(tiny.load, pair)
    for row in simulee.simulate(ITEMS[:2], population, dtype="float32").responses.to_dicts():
        tokens = tiny.oracle(upper, lower, row["prompt"], row["ratio"], 6)
        assert row["text"] == upper[1].decode(tokens, skip_special_tokens=True)


def test_a_rerun_pays_only_for_new_and_edited_items(sit):
    first = sit()
    rekeyed = [replace(item, id=f"new-{item.id}", keys=("C",)) for item in ITEMS]
    second = sit(rekeyed)
    assert sit.asked == []
    assert second.responses["expected"].equals(
        first.responses["probabilities"].list.get(2), check_names=False
    )
    sit([replace(ITEMS[0], question="Edited?"), *ITEMS[1:]])
    assert [request.prompts[0][-1].content[:7] for request in sit.asked] == ["Edited?"]


def test_a_new_reference_answer_costs_only_marking(sit):
    item = Item("why", ItemType.OPEN, "Why?", keys=("Because it is.",))
    sit([item])
    assert [request.max_tokens for request in sit.asked] == [6, 0]
    sit([replace(item, keys=("For another reason.",))])
    (marking,) = sit.asked
    assert "For another reason." in marking.prompts[0][-1].content
    assert [student.ratio for student in marking.students] == [1]


def test_twin_items_are_sat_once_and_scored_by_their_own_keys(sit):
    run = sit([replace(ITEMS[0], id=letter, keys=(letter,)) for letter in "ABC"], second_look=False)
    assert len(sit.asked) == 1
    assert run.items["p_correct"].sum() == pytest.approx(1)


def test_a_trial_is_kept_and_never_shrinks_a_full_run(sit):
    assert sit(limit=2).items["id"].to_list() == ["q0", "q1"]
    assert (len(sit().items), len(sit.asked)) == (6, 4)
    assert len(sit(limit=1).items) == 6


def test_an_overlong_item_is_reported_and_the_rest_run(sit, tmp_path):
    run = sit([*ITEMS[:2], replace(ITEMS[2], question="9 8 7 " * 2000)])
    assert run.record["counts"] == {"ok": 6, "unparsed": 0, "truncated": 0, "failed": 3}
    long = run.items.row(2, named=True)
    assert (long["p_correct"], long["flags"]) == (None, "not_scored")
    assert "context" in long["error"]
    assert "3 failed" in (tmp_path / "run" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"max_tokens": 7}, "max_tokens was 6, not 7"),
        ({"ratios": [0, 1]}, "students was 3, not 2"),
        ({"temperature": 0.5}, "temperature was 0.0, not 0.5"),
        ({"working": False}, "working"),
    ],
)
def test_other_settings_are_refused_and_nothing_is_touched(change, named, sit, pair, tmp_path):
    sit()
    before = contents(tmp_path)
    with pytest.raises(SimuleeError, match=named):
        sit(population=Population(*pair, **{"ratios": [0, 0.5, 1], "max_tokens": 6} | change))
    assert contents(tmp_path) == before


def test_another_precision_or_retrained_model_is_refused(sit, pair, tmp_path):
    population = Population(pair[0], tiny.save(tmp_path / "lower", seed=3), max_tokens=2)
    sit(population=population, dtype="float32")
    with pytest.raises(SimuleeError, match="dtype was float32, not bfloat16"):
        sit(population=population, dtype="bfloat16")
    tiny.save(tmp_path / "lower", seed=4)
    with pytest.raises(SimuleeError, match="other settings"):
        sit(population=population)


def test_another_bank_does_not_replace_a_run(sit):
    sit()
    with pytest.raises(SimuleeError, match="another bank"):
        sit([ITEMS[0], *(replace(item, question=f"Other {item.id}") for item in ITEMS[1:])])


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "items.csv"])
def test_a_users_folder_is_left_alone(name, sit, tmp_path):
    (tmp_path / "run").mkdir(mode=0o755)
    (tmp_path / "run" / name).write_text("{}")
    with pytest.raises(SimuleeError, match="not a run"):
        sit()
    assert contents(tmp_path) == {tmp_path / "run" / name: b"{}"}
    assert (tmp_path / "run").stat().st_mode & 0o777 == 0o755


def test_a_table_that_the_user_edited_is_moved_aside(sit, tmp_path):
    sit()
    sit(ITEMS[:5])
    assert not list(tmp_path.glob("run/*edited*"))
    (tmp_path / "run" / "items.csv").write_text("my notes")
    sit()
    assert (tmp_path / "run" / "items-edited-1.csv").read_text() == "my notes"


def test_a_folder_takes_one_run_at_a_time(sit, tmp_path):
    with RunFolder.open(tmp_path / "run"), pytest.raises(SimuleeError, match="another command"):
        sit()
    assert len(sit().items) == 6


def test_a_run_is_its_owners_alone(sit, tmp_path):
    sit()
    for path in [tmp_path / "run", *(tmp_path / "run").rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0


def test_a_damaged_reply_is_sat_again(sit, tmp_path):
    first = sit(dtype="float32")
    pack = next(tmp_path.glob("run/replies/*"))
    pack.write_bytes(b'{"format_ver\xff' + pack.read_bytes())
    assert_frame_equal(sit().responses, first.responses, abs_tol=1e-4)
    assert len(sit.asked) == 1


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is full")
def test_a_full_disk_gets_a_message_and_the_run_resumes(sit, tmp_path, monkeypatch):
    fdopen = os.fdopen

    def fill_up(descriptor, mode):
        if len(list(tmp_path.glob("run/replies/*.jsonl"))) >= 1:
            os.dup2(os.open("/dev/full", os.O_WRONLY), descriptor)
        return fdopen(descriptor, mode)

    with monkeypatch.context() as patch, pytest.raises(SimuleeError, match="the disk is full"):
        patch.setattr(os, "fdopen", fill_up)
        sit()
    with pytest.raises(SimuleeError, match="unfinished"):
        simulee.load_run(tmp_path / "run")
    kept = len(RunFolder(tmp_path / "run").replies.keys())
    assert (len(sit().items), len(sit.asked), 0 < kept < 6) == (6, 6 - kept, True)


def test_text_stays_text_in_a_spreadsheet_and_reads_back_unchanged(sit, tmp_path):
    ids = ["=1+1", "'=x", "@a", "-5", "007", "+x", "'plain"]
    extra = {"difficulty": "=hard", "=sum": "x"}
    sit([replace(ITEMS[0], id=name, question=f"={name}", extra=extra) for name in ids])
    raw = pl.read_csv(tmp_path / "run" / "items.csv", infer_schema=False, has_header=False)
    assert [cell for row in raw.rows() for cell in row if cell and cell[0] in "=+@"] == []
    items = simulee.load_run(tmp_path / "run").items
    assert (items["id"].to_list(), items["bank_difficulty"][0]) == (ids, "=hard")
    assert "=sum" in items.columns


def test_a_model_that_has_only_moved_is_the_same_model(sit, pair, population, tmp_path):
    sit()
    moved = replace(population, lower=shutil.copytree(pair[1], tmp_path / "moved"))
    assert sit(population=moved).record["population"]["lower"]["model"].endswith("moved")
    assert sit.asked == []
    with pytest.raises(SimuleeError, match="other settings"):
        sit(population=replace(population, upper=pair[1], lower=pair[0]))


def test_a_later_format_is_refused(sit, tmp_path):
    record = sit().record | {"format_version": 99}
    (tmp_path / "run" / "run.json").write_text(json.dumps(record))
    with pytest.raises(SimuleeError, match="later simulee"):
        sit()


def test_every_public_name_loads():
    assert all(getattr(simulee, name).__name__ == name for name in simulee.__all__)


def test_tables_copied_without_their_replies_are_not_replaced(sit, tmp_path):
    sit()
    shutil.rmtree(tmp_path / "run" / "replies")
    with pytest.raises(SimuleeError, match="without its replies"):
        sit(ITEMS[:1])


def test_an_item_written_loosely_in_code_is_the_same_item():
    assert Item("q0", "single_choice", "What is 0 + 1?", [1, 2, 3], "B") == ITEMS[0]
    assert Item(7, "short_text", "Capital?", keys="Paris").keys == ("Paris",)
    with pytest.raises(SimuleeError, match="no key"):
        Item("q", CHOICE, "Which?", ("x", "y"))


def long_and_short(tmp_path):
    """Sixty items whose real difficulty follows their length; all but ten are anchors."""
    items = [
        replace(ITEMS[0], id=f"q{n}", question="Why so? " * (1 + n % 10) + "abcdef"[n // 10] * 3)
        for n in range(60)
    ]
    items = [replace(item, extra={"topic": item.question[-1]}) for item in items]
    shares = [f"q{n},{0.98 - 0.1 * (n % 10):.2f}" for n in range(50)]
    (tmp_path / "anchors.csv").write_text("\n".join(["id,p_correct", *shares, "lost,0.5"]))
    return items, tmp_path / "anchors.csv"


def test_anchors_cost_no_generation_and_put_new_items_on_the_real_scale(sit, tmp_path, monkeypatch):
    # Unlike a real vocabulary, the tiny one joins a space to only some of the digits.
    monkeypatch.setattr(prompts, "_TAUGHT", replace(prompts._TAUGHT, options=tuple("23456789")))
    items, anchors = long_and_short(tmp_path)
    plain = sit(items)
    assert set(plain.items["flags"].drop_nulls()) == {"among_hardest", "among_easiest"}
    # Here real shares follow the forecast, and its two ends are among the items left unknown.
    ranked = plain.items.sort("difficulty")
    real = np.interp(ranked["difficulty"], ranked["difficulty"][[0, -1]], [0.98, 0.08])
    known = [f"{id_},{share}" for id_, share in zip(ranked["id"][5:-5], real[5:-5], strict=True)]
    anchors.write_text("\n".join(["id,p_correct", *known, "lost,0.5"]))
    run = sit(items, anchors=anchors)
    assert sit.asked == []
    assert run.items["p_correct"].equals(plain.items["p_correct"])
    linked = ranked.select("id").join(run.items, on="id", maintain_order="left")
    assert linked["p_real"].to_list() == pytest.approx(real, abs=0.05)
    assert (linked["flags"][0], linked["flags"][-1]) == ("too_easy", "too_hard")
    (link,) = run.record["analysis"]["links"]
    assert (link["helps"], link["inputs"]) == (True, "the class and the hidden state")
    assert run.record["analysis"]["unmatched_anchors"] == ["lost"]
    assert "Linking helps" in (tmp_path / "run" / "report.html").read_text("utf-8")
    assert_frame_equal(simulee.load_run(tmp_path / "run").items, run.items)


def test_marking_has_its_own_count_of_progress(sit):
    told = []
    sit([*ITEMS[:2], Item("why", "open", "Why?", keys="So.")], progress=lambda *t: told.append(t))
    ends = {unit: (done, total) for done, total, unit in told}
    assert list(ends.items()) == [("items", (3, 3)), ("items marked", (1, 1))]


def test_bad_anchors_are_refused_before_anything_is_sat(sit, tmp_path):
    (tmp_path / "anchors.csv").write_text("id,difficulty\nq0,0.3\nq1,0.8")
    with pytest.raises(SimuleeError, match="--higher-is"):
        sit(anchors=tmp_path / "anchors.csv")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("temperature", [0, 1])
def test_only_a_sampled_class_gets_statistics_and_they_raise_no_flag(temperature, sit, pair):
    run = sit(population=Population(*pair, students=40, temperature=temperature, max_tokens=2))
    assert run.items["point_biserial", "rasch_b"].count().row(0) == (6 * temperature,) * 2
    assert temperature or "greedy" in run.record["analysis"]["left_out"]["Discrimination"]
    assert all(flags.startswith("among") for flags in run.items["flags"].drop_nulls())


def test_a_disputed_key_gets_a_second_look_but_new_keys_alone_load_no_model(sit, pair, tmp_path):
    population = Population(*pair, ratios=[1], max_tokens=4)
    first = sit(ITEMS, population, second_look=False).responses
    assert len(sit.asked) == 6
    agreed = [replace(i, keys=(c,)) for i, c in zip(ITEMS, first["choice"], strict=True)]
    surest = first["probabilities"].list.max().arg_max()
    agreed[surest] = replace(agreed[surest], keys=("B" if agreed[surest].keys == ("A",) else "A",))
    sit(agreed, population)
    assert sit.asked == []
    sit(agreed, population, second_look=True)
    (look,) = sit.asked
    assert ITEMS[surest].question in look.prompts[0][-1].content
    assert "second look" in (tmp_path / "run" / "report.html").read_text("utf-8")
    shutil.rmtree(tmp_path / "run")
    sit(agreed, population)
    assert sit.asked[6:] == [look]


def test_a_scorer_marks_in_the_upper_bounds_place_and_costs_no_generation(sit, tmp_path):
    item = Item("why", ItemType.OPEN, "Why?", keys=("Because it is.",))
    plain, scorer = sit([item]), tiny.save(tmp_path / "scorer", seed=7)
    marked = sit([item], scorer=scorer)
    assert [request.max_tokens for request in sit.asked] == [0]
    assert marked.responses["text"].equals(plain.responses["text"])
    assert marked.items["p_correct"][0] != plain.items["p_correct"][0]
    assert list(marked.record["scorer"]) == [str(scorer)]
    assert sit([item], scorer=scorer).responses.equals(marked.responses)
    assert sit.asked == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("ratios", [[0], [1, 1], [0, 0.5, 1]])
@pytest.mark.parametrize("kept", [slice(0, 1), slice(1, 2), slice(2, 3), slice(0, 9)])
def test_the_smallest_runs_still_get_a_report(ratios, kept, sit, pair, tmp_path):
    overlong = replace(ITEMS[0], id="long", question="9 8 7 " * 2000)
    items = [overlong, Item("why", ItemType.OPEN, "Why?", keys="Because."), *ITEMS][kept]
    lines = (f"{item.id},0.{n + 1}" for n, item in enumerate(items))
    (tmp_path / "anchors.csv").write_text("\n".join(["id,p_correct", *lines]))
    population = Population(*pair, ratios=ratios, max_tokens=2)
    run = sit(items, population, anchors=tmp_path / "anchors.csv", second_look=False)
    assert run.items["difficulty"].is_null().equals(run.items["p_correct"].is_null())
    assert items[-1].id in (tmp_path / "run" / "report.html").read_text("utf-8")
