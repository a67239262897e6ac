"""What a service asks of the engine: stops, top_p, priorities, cancelling and next turns."""

from collections import Counter
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import TopPLogitsWarper

from simulee.engine.mixing import Node, next_tokens
from simulee.engine.requests import Message, Student
from simulee.engine.scheduler import Limits
from simulee.engine.stops import before_stop, settled
from tests.engine.helpers import QUESTIONS, SAMPLED, ask, by_student, load, run, texts

WORDS = st.text("abé", min_size=1, max_size=4)


@given(st.text("abé", max_size=20), st.lists(WORDS, max_size=3), st.integers(1, 4))
def test_settled_text_is_never_taken_back(text, stops, stride):
    drafts = []
    for end in range(0, len(text.encode()) + stride, stride):
        drafts.append(text.encode()[:end].decode(errors="replace"))
        if any(stop in drafts[-1] for stop in stops):
            break
    final = before_stop(drafts[-1], stops)
    assert all(final.startswith(settled(draft, stops)) for draft in drafts)
    assert len(final) - len(settled(drafts[-1], stops)) < 4


def test_a_stop_ends_the_reply_wherever_tokens_cut_it(pair):
    engine, request = load(*pair), ask("Why?", SAMPLED[-1:], 40)
    ((whole,),) = texts(engine, [request])
    stops = {whole[n : n + 3] for n in range(len(whole) - 3) if "\ufffd" not in whole[n : n + 3]}
    assert len(stops) > 5
    requests = [replace(request, key=stop, draws="Why?", stop=(stop,)) for stop in stops]
    for result in run(engine, requests):
        (reply,) = result.replies
        assert (reply.text, reply.cut_off) == (whole[: whole.index(result.key)], False)


@pytest.mark.parametrize(("top_p", "spread"), [(0.01, 3), (0.6, 3), (0.9, 0.3)])
def test_top_p_draws_from_the_nucleus_that_transformers_would(top_p, spread):
    logits = spread * torch.randn(1, 600, generator=torch.Generator().manual_seed(0))
    students = [Student(str(n), 0.5, 0.8) for n in range(1500)]
    (groups,) = next_tokens(logits, logits, [Node(0, 0, students, ("", 0, 0), top_p)])
    law = TopPLogitsWarper(top_p)(None, logits / 0.8).softmax(-1)[0]
    drawn = Counter({token: len(members) / 1500 for token, members in groups.items()})
    assert all(law[token] > 0 for token in drawn)
    assert [drawn[token] for token in range(600)] == pytest.approx(law.tolist(), abs=0.04)


def test_a_backlog_of_later_priority_delays_conversations_by_no_step(pair):
    def steps_taken(engine):
        chats = {name: ask(f"{QUESTIONS[0] * 3} {name}", SAMPLED[-1:], 10) for name in "xyz"}
        waiting, read = {chat.key for chat in chats.values()}, []
        for chat in chats.values():
            engine.submit(chat)
        while waiting:
            waiting -= {result.key for result in engine.collect()}
            read.append(engine.scheduler.tokens_read[0])
        return len(read), read[-1] - read[1]

    busy = load(*pair, limits=Limits(512, 24, 10**5))
    for n in range(60):
        busy.submit(ask(str(n), SAMPLED[1:2], 200, priority=2))
    while len(busy.scheduler.running) < 20:
        busy.collect()
    (steps, tokens), (steps_alone, tokens_alone) = steps_taken(busy), steps_taken(load(*pair))
    assert 3 < steps <= steps_alone
    assert tokens_alone < tokens <= tokens_alone + 8 * steps  # the backlog moves too, a little


def test_priorities_and_cancelling_change_no_other_reply(pair):
    requests = [ask(f"{n} {QUESTIONS[n % 3]}", SAMPLED[:3], 8) for n in range(6)]
    expected = texts(load(*pair), requests)
    engine = load(*pair, limits=Limits(512, 8, 400, spare=4))
    for key in "running", "x" * 5000, "waiting":
        engine.submit(ask(key, SAMPLED, 100))
        if key == "running":
            engine.collect()
            assert set(engine.drafts({"running", "other"})) == {"running"}
        engine.cancel(key)
    assert texts(engine, [replace(r, priority=n % 3) for n, r in enumerate(requests)]) == expected
    assert not engine.busy


def test_a_kept_conversation_reads_only_its_new_turn(pair):
    engine = load(*pair, limits=Limits(512, 192, 10**5, spare=8))
    first, *_ = run(
        engine, [ask(QUESTIONS[2], SAMPLED[-1:], 2), *(ask(q, SAMPLED, 9) for q in "abc")]
    )
    turns = Message("assistant", by_student(first)[0].text), Message("user", "Again")
    second = ask(QUESTIONS[2], SAMPLED[-1:], 2)
    second, before = (
        replace(second, prompts=(second.prompts[0] + turns,)),
        engine.scheduler.tokens_read[0],
    )
    (result,) = run(engine, [second])
    assert (
        engine.scheduler.tokens_read[0] - before <= result.prompt_tokens - first.prompt_tokens + 2
    )
    assert [reply.text for reply in result.replies] == texts(load(*pair), [second])[0]


def test_a_cancelled_and_a_bad_request_spare_a_running_and_a_later_one(pair):
    kept, dropped, late = (ask(q, SAMPLED, 30) for q in QUESTIONS)
    engine = load(*pair)
    engine.submit(kept)
    engine.submit(dropped)
    results = engine.collect() + engine.collect()
    assert len(engine.drafts({kept.key, dropped.key})) == 2
    engine.cancel(dropped.key)
    engine.submit(ask("\ud800"))
    engine.submit(late)
    while engine.busy:
        results += engine.collect()
    found = {r.key: [reply.text for reply in by_student(r)] for r in results}
    assert dropped.key not in found
    assert [found[kept.key], found[late.key]] == texts(load(*pair), [kept, late])
