"""The baselines, through the same engine as the paper's own method."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulee
from simulee import Item, Population, SimuleeError, Wording
from simulee.engine.requests import Reply, Result
from simulee.students import concepts
from tests import tiny

ITEMS = [
    Item(f"q{n}", "single_choice", f"What is {n} + 1?", ("1", "2", "3"), "B") for n in range(3)
]
SHORT = {"max_tokens": 6, "wording": Wording(working="Work.", choice_examples=())}


def sat(population, items=ITEMS, out=None):
    return simulee.simulate(items, population, out, dtype="float32", second_look=False)


@pytest.mark.parametrize(
    ("method", "told"),
    [
        ("prompted", ["level 1 of 2", "level 2 of 2"]),
        ("knowledge", ["these: sums.", "counting; sums."]),
    ],
)
def test_each_student_is_the_upper_bound_with_its_own_prompt(method, told, pair):
    run = sat(Population(*pair, 2, method=method, concepts=["counting", "sums"], **SHORT))
    upper = tiny.load(pair[0])
    for row in run.responses.iter_rows(named=True):
        assert told[int(row["ratio"])] in row["prompt"]
        tokens = tiny.oracle(upper, upper, row["prompt"], 1, 6)
        assert row["text"] == upper[1].decode(tokens, skip_special_tokens=True)
    assert list(run.record["revisions"]) == [str(pair[0])]
    assert Population.from_json(run.record["population"]).method == method


@given(st.integers(0, 99), st.integers(1, 9), st.integers(1, 30))
def test_an_abler_student_knows_its_share_and_all_that_a_weaker_one_does(seed, students, size):
    pool = [f"<{n}>" for n in range(size)]
    population = Population("a", "b", students, seed=seed, method="knowledge", concepts=pool)
    known = [{name for name in pool if name in voice.persona} for voice in population.voices]
    assert [len(names) for names in known] == [round(s.ratio * size) for s in population.students]
    assert known == sorted(known) and all(names <= known[-1] for names in known)


def test_noise_falls_with_the_ratio_and_depends_on_no_classmate(pair):
    def texts(ratios, **more):
        population = Population(*pair, ratios=ratios, **{"method": "noise"} | more, **SHORT)
        return [part["text"].to_list() for part in sat(population).responses.partition_by("ratio")]

    weak, _, strong = texts([0, 0.6, 1])
    assert [strong] == texts([1], method="ps2") != [weak]
    assert [weak] == texts([0]) != texts([0], seed=1)


def test_concepts_are_listed_then_merged():
    class Lister:
        has_room, replies = True, ()

        def submit(self, request):
            merging = "synonyms" in request.prompts[0][0].content
            self.merged = merging and request.prompts[0][1].content
            text = 'sums", "counting"' if merging else 'Sums", "addition",\n "Counting ", "cut o'
            self.replies += (Result(request.key, [], [Reply(0, [0], text, 1, False)]),)

        def collect(self):
            replies, self.replies = self.replies, ()
            return replies

    assert concepts.concepts_of(ITEMS, engine := Lister()) == ("counting", "sums")
    assert engine.merged == '["addition", "counting", "sums"]'


def test_a_run_keeps_its_pool_of_concepts(pair, tmp_path, monkeypatch):
    population = Population(*pair, 2, method="knowledge", **SHORT)
    monkeypatch.setattr(concepts, "names_in", lambda text: [])
    with pytest.raises(SimuleeError, match="named no concepts"):
        sat(population, out=tmp_path / "run")
    monkeypatch.setattr(
        concepts, "names_in", lambda text: [text[:9]]
    )  # random models write no JSON
    first = sat(population, out=tmp_path / "run").record["population"]["concepts"]
    edited = sat(population, [*ITEMS[:2], replace(ITEMS[2], question="Why?")], tmp_path / "run")
    assert edited.record["population"]["concepts"] == first != []
    assert edited.record["items"]["sat_this_time"] == 1
