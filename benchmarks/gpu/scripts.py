"""Random weights would share tokens as no real class does, so each student is given its tokens.

A *shape* has the length of the instructions that all items share, and for each item its own
length and its replies in order of ratio: how many students wrote it, how many tokens it shares
with the one before, and its length. `benchmarks/trees.py` records them from real runs.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

from benchmarks.gpu.models import END, text_of
from benchmarks.peers import Work
from simulee.engine.local import LocalEngine
from simulee.engine.requests import Message, Request, Student
from simulee.engine.tree import Branch, Tree

Shape = dict[str, Any]


def diverged(students: int, prompt: int, tokens: int) -> Shape:
    return {"shared": 0, "items": [{"prompt": prompt, "replies": [[1, 0, tokens]] * students}]}


def work_of(shape: Shape, items: int, seed: int = 0) -> Work:
    rng, prompts, script = random.Random(seed), [], {}

    def fresh(count: int) -> list[int]:
        return [rng.randrange(200, 2000) for _ in range(count)]

    shared = fresh(shape["shared"])
    for number, item in enumerate(islice(cycle(shape["items"]), items)):
        prompts.append(shared + fresh(item["prompt"]))
        reply, student = [], 0
        for place, (students, common, length) in enumerate(item["replies"]):
            # Its first token of its own is no other reply's.
            reply = [*reply[:common], 2 + place, *fresh(length)][:length]
            script |= {(number, s): [*reply, END] for s in range(student, student + students)}
            student += students
    ratios = [(n + 1) / student for n in range(student)]
    return Work(prompts, ratios, 0.0, max(map(len, script.values())), [END], script)


def requests_of(work: Work, **more: Any) -> list[Request]:
    students = tuple(Student(str(ratio), ratio) for ratio in work.ratios)
    plain = Request("", (), students, work.max_tokens, **more)
    return [
        replace(plain, key=str(number), prompts=((Message("user", text_of(prompt)),),))
        for number, prompt in enumerate(work.prompts)
    ]


@contextmanager
def following(engine: LocalEngine, work: Work) -> Iterator[None]:
    """The engine still mixes and picks each token, and then writes the script's."""
    write = engine._writer.write

    def scripted(tree: Tree, branch: Branch, _: object) -> None:
        groups, item, step = defaultdict(list), int(tree.job.request.key), len(branch.working)
        for member, student in enumerate(branch.students):
            groups[work.script[item, student][step]].append(member)
        write(tree, branch, groups)

    engine._writer.write = scripted
    yield
    engine._writer.write = write
