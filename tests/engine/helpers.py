from dataclasses import replace

from simulee.engine.hardware import survey
from simulee.engine.local import LocalEngine
from simulee.engine.requests import Checkpoint, Message, Request, Student

QUESTIONS = ["What is 38 + 47?", "Which came first?", "Why does ice float on water? " * 6]
RATIOS = (0, 0.2, 0.45, 0.5, 0.8, 1)
GREEDY = tuple(Student(f"g{ratio}", ratio) for ratio in RATIOS)
SAMPLED = tuple(Student(f"t{ratio}", ratio, 0.7, seed=5) for ratio in RATIOS)


def load(upper, lower, dtype="float32", limits=None, **hardware):
    bounds = [b if isinstance(b, Checkpoint) else Checkpoint(b.name, b) for b in (upper, lower)]
    engine = LocalEngine.load(*bounds, replace(survey(dtype), **hardware))
    engine.scheduler.limits = limits or engine.scheduler.limits
    return engine


def ask(question, students=GREEDY, max_tokens=16, **more):
    prompt = (Message("system", "You are a student sitting a test."), Message("user", question))
    return Request(question, (prompt,), tuple(students), max_tokens, **more)


def run(engine, requests):
    """Results in the order of the requests, from any engine."""
    assert len({request.key for request in requests}) == len(requests)
    for request in requests:
        engine.submit(request)
    results = {}
    while len(results) < len(requests):
        results |= {result.key: result for result in engine.collect()}
    return [results[request.key] for request in requests]


def by_student(result):
    """The replies to the first prompt, a student each, in the order of the request."""
    replies = {s: reply for reply in result.replies if reply.prompt == 0 for s in reply.students}
    return [replies[student] for student in sorted(replies)]


def texts(engine, requests):
    return [[reply.text for reply in by_student(result)] for result in run(engine, requests)]


def assert_equals_oracle(engine, upper, lower, questions=QUESTIONS, max_tokens=16, ends=(2, 3)):
    from tests import tiny

    results = run(engine, [ask(question, max_tokens=max_tokens) for question in questions])
    for result in results:
        for student, reply in zip(GREEDY, by_student(result), strict=True):
            tokens = tiny.oracle(upper, lower, result.prompts[0], student.ratio, max_tokens, ends)
            assert reply.text == upper[1].decode(tokens, skip_special_tokens=True)
            assert (reply.tokens, reply.cut_off) == (len(tokens), len(tokens) == max_tokens)
    return results
