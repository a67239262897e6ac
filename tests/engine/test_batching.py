"""Sharing, batching and eviction change what is computed, never what a student writes."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.engine import scheduler
from simulee.engine.requests import Student
from simulee.engine.scheduler import Limits, Scheduler
from simulee.engine.tree import LOWER, UPPER, Branch, Job, Strand, Tree
from tests.engine.helpers import GREEDY, QUESTIONS, SAMPLED, ask, by_student, load, run, texts

CLASS = GREEDY + SAMPLED
ROOMY = Limits(tokens=512, branches=192, cache=100_000)


@pytest.fixture(scope="module")
def engine(pair):
    return load(*pair)


@pytest.fixture(scope="module")
def alone(pair):
    """What each student writes with no one else in the engine."""
    engine = load(*pair)
    return {(q, s): texts(engine, [ask(q, [s])])[0][0] for q in QUESTIONS for s in CLASS}


@settings(max_examples=25)
@given(
    st.builds(Limits, st.integers(5, 200), st.integers(1, 40), st.integers(40, 600)),
    st.lists(st.sampled_from(CLASS), min_size=1, unique=True),
    st.permutations(QUESTIONS),
)
def test_a_reply_depends_on_no_one_else(engine, alone, limits, students, questions):
    engine.scheduler.limits = limits
    written = texts(engine, [ask(question, students) for question in questions])
    assert written == [[alone[q, s] for s in students] for q in questions]


def test_a_small_cache_evicts_and_stays_within_a_step_of_its_limit(pair, alone):
    engine = load(*pair, limits=Limits(tokens=32, branches=99, cache=150))
    for question in QUESTIONS:
        engine.submit(ask(question, CLASS))
    results = []
    while engine.busy:
        results += engine.collect()
        assert sum(tree.size for tree in engine.scheduler.running) <= 150 + 2 * 32 + 100
    assert engine.scheduler.evictions > 0
    for result in results:
        assert [r.text for r in by_student(result)] == [alone[result.key, s] for s in CLASS]
    engine.collect()
    assert [len(runner._lineages) for runner in (engine._upper, engine._lower)] == [
        1,
        1,
    ]  # the spare


def test_a_wide_class_is_cut_into_narrow_trees(pair, monkeypatch):
    request = ask("Q", [Student(str(n), n / 99, 1.0) for n in range(100)], max_tokens=6)
    engine = load(*pair)
    cut = texts(engine, [request])
    assert next(engine.scheduler._ids) > 3
    monkeypatch.setattr(scheduler, "MAX_WIDTH", 1000)
    assert cut == texts(load(*pair), [request])


def test_a_request_can_join_a_running_batch(engine, alone):
    engine.scheduler.limits = ROOMY
    engine.submit(ask(QUESTIONS[2], CLASS))
    results = [result for _ in range(5) for result in engine.collect()]
    engine.submit(ask(QUESTIONS[0], CLASS))
    while engine.busy:
        results += engine.collect()
    assert len(results) == 2
    for result in results:
        assert [r.text for r in by_student(result)] == [alone[result.key, s] for s in CLASS]


def test_students_who_agree_and_shared_instructions_are_read_once(pair):
    def tokens_read(requests):
        engine = load(*pair, limits=ROOMY)
        run(engine, requests)
        return engine.scheduler.tokens_read[0]

    one, clones = [Student("s", 0.5)], [Student(str(n), 0.5) for n in range(50)]
    assert tokens_read([ask("Q", clones)]) == tokens_read([ask("Q", one)])
    trunk = "Read this passage with care. " * 10
    requests = [ask(f"{trunk}{n}", one, max_tokens=1) for n in range(10)]
    assert tokens_read(requests) < 2 * tokens_read(requests[:1])


def test_prompts_of_one_request_give_what_each_gives_alone(engine):
    engine.scheduler.limits = ROOMY
    options = {"max_tokens": 0, "opening": "Answer:", "options": (" A", " B")}
    singles = [ask(question, **options) for question in [*QUESTIONS, QUESTIONS[0] + "!"]]
    (joint,) = run(engine, [replace(singles[0], prompts=tuple(r.prompts[0] for r in singles))])
    for reply in joint.replies:
        (single,) = run(engine, [singles[reply.prompt]])
        for law, expected in zip(reply.probabilities, single.replies[0].probabilities, strict=True):
            assert law == pytest.approx(expected, abs=1e-5)
    assert len(joint.replies) == 4


def test_seed_item_and_student_each_change_the_draws(engine):
    engine.scheduler.limits = ROOMY
    student = Student("a", 0.5, 1.0, seed=0)
    request = ask("Q", [student, replace(student, id="b"), replace(student, seed=1)])
    first, second = texts(engine, [request, replace(request, key="another item")])
    assert len({*first, *second}) == 6


def test_an_overlong_item_fails_alone_and_is_never_cut(engine, alone):
    engine.scheduler.limits = ROOMY
    words = " ".join(map(str, random.Random(0).choices(range(10**6), k=400)))
    long, short = run(engine, [ask(words), ask(QUESTIONS[0])])
    assert "context of 1,024" in long.error
    assert not long.replies
    assert [reply.text for reply in by_student(short)] == [alone[QUESTIONS[0], s] for s in GREEDY]


def test_an_idle_scheduler_asks_for_nothing():
    steps, ready = Scheduler(ROOMY).schedule()
    assert (ready, [step.tokens for step in steps]) == ([], [[], []])


def test_cues_branch_off_one_working_and_give_what_each_gives_alone(engine):
    engine.scheduler.limits = ROOMY
    request = ask("Q", CLASS[::4], cues=(" Is A right?", " Is B right?"), options=(" Yes", " No"))
    (joint,) = run(engine, [request])
    for number, cue in enumerate(request.cues):
        (single,) = run(engine, [replace(request, cues=(cue,))])
        mine = replace(joint, replies=[reply for reply in joint.replies if reply.cue == number])
        for reply, expected in zip(by_student(mine), by_student(single), strict=True):
            assert reply.text == expected.text
            assert reply.probabilities[0] == pytest.approx(expected.probabilities[0], abs=1e-5)


@given(
    st.builds(Limits, st.integers(1, 30), st.integers(1, 9), st.integers(10, 200)),
    st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=12), min_size=1, max_size=8),
    st.integers(0, 40),
)
def test_every_wanted_row_sees_exactly_its_own_tokens(limits, endings, trunk):
    """Plays the runners' part with tokens in place of keys and values."""
    engine, paths, seen = Scheduler(limits), [{}, {}], 0
    for ending in endings:
        tokens = [7] * trunk + ending
        branch = Branch(0, [0], {UPPER: Strand(tokens), LOWER: Strand(tokens * 2)})
        engine.waiting.append(Tree(Job(ask("Q", GREEDY[:1]), []), [branch]))
    while seen < len(endings):
        steps, ready = engine.schedule()
        for bound, (step, held) in enumerate(zip(steps, paths, strict=True)):
            for tree in step.dropped:
                del held[tree]
            for tree, donor, nodes in step.planted:
                held[tree] = [held[donor][node] for node in nodes]
            rows, tokens = [], iter(step.tokens)
            for tree, parents in step.parents.items():
                for parent in parents:
                    rows.append([*(held[tree][parent] if parent >= 0 else ()), next(tokens)])
                    held[tree].append(rows[-1])
            assert len(rows) <= limits.tokens
            for _, branch, wanted in ready:
                assert rows[step.wanted[wanted[bound]]] == branch.strands[bound].tokens
        for tree, branch, _ in ready:
            tree.branches.remove(branch)
            seen += 1


def test_text_that_cannot_be_encoded_fails_alone(engine):
    broken, fine = run(engine, [ask("\ud800"), ask("Q")])
    assert ("could not be made" in broken.error, fine.error) == (True, None)


def test_a_gpus_steps_grow_with_its_free_memory():
    small, large = (Limits.choose(1000, gib * 2**30) for gib in (2, 60))
    assert (small.branches, large.branches, large.tokens) == (128, 1024, 8192)


def test_the_replys_budget_counts_against_the_context(pair):
    engine = load(*pair)
    engine.limit_context(run(engine, [ask("Q", max_tokens=4)])[0].prompt_tokens + 4)
    fits, over = (run(engine, [ask("Q", max_tokens=n)])[0] for n in (4, 5))
    assert (fits.error, over.replies) == (None, [])
    assert "reply of up to 5" in over.error
