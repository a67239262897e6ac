"""vLLM writes each student's tokens, and the `Writer` takes them as it does our own engine's."""

import itertools
from collections import defaultdict
from dataclasses import astuple, dataclass, field
from typing import Any

import torch

from simulee.engine import mixing
from simulee.engine.base import TreeEngine
from simulee.engine.bounds import Reader
from simulee.engine.requests import Glimpse, Student
from simulee.engine.scheduler import Line
from simulee.engine.tree import Branch, Tree
from simulee.engine.writing import Writer


@dataclass(eq=False)
class _Call:
    """One of vLLM's requests, and what it has given so far."""

    id: str
    tokens: list[int] = field(default_factory=list)
    logits: dict[int, float] = field(default_factory=dict)  # of the options, by token


_Calls = dict[object, _Call]  # a tree's, by what each is for


class VllmEngine(TreeEngine):
    def __init__(self, readers: list[Reader], inner: Any) -> None:
        super().__init__(readers, Writer(readers, None), Line())
        self.inner = inner
        self._most = 2 * inner.vllm_config.scheduler_config.max_num_seqs  # so that it never idles
        self._ids = itertools.count()
        self._calls: dict[int, _Calls] = {}
        self._open: dict[str, tuple[Tree, _Call]] = {}

    def cancel(self, key: str) -> None:
        super().cancel(key)
        for tree in self._line.running:
            if not tree.branches:
                self._advance(tree)

    def close(self) -> None:
        self.inner.engine_core.shutdown()

    def _step(self) -> None:
        self._admit()
        moved: dict[int, Tree] = {}
        for output in self.inner.step() if self._open else ():
            if output.request_id not in self._open:  # given up on since the step began
                continue
            (tree, call), (written,) = self._open[output.request_id], output.outputs
            if written.finish_reason not in (None, "stop", "length"):
                raise RuntimeError(f"vLLM ended a request with {written.finish_reason}")
            call.tokens += written.token_ids
            for token, entry in (written.logprobs[0] if written.logprobs else {}).items():
                call.logits[token] = entry.logprob
            if output.finished:
                del self._open[call.id]
            moved[tree.id] = tree
        for tree in moved.values():
            self._advance(tree)

    def _admit(self) -> None:
        line = self._line
        for tree in line.running:
            if not tree.branches:
                del self._calls[tree.id]
        line.running = [tree for tree in line.running if tree.branches]
        line.sort()
        while line.waiting and self._has_place(line.waiting[0].priority):
            line.running.append(tree := line.waiting.popleft())
            tree.id = next(self._ids)
            self._calls[tree.id] = {}
            self._advance(tree)

    def _has_place(self, priority: int) -> bool:
        ahead = (tree.priority <= priority for tree, _ in self._open.values())
        return len(self._open) < self._most or sum(ahead) < self._most

    def _advance(self, tree: Tree) -> None:
        """Move each branch on as far as its calls allow, and end those that none waits for."""
        moved, awaited = True, set[_Call]()
        while moved:
            moved, awaited = False, set()
            for branch in [*tree.branches]:
                step = self._read if tree.options(branch) else self._write
                calls = step(tree, branch)
                moved |= not calls
                awaited.update(calls)
        # Such as a working that has met a stop string, which vLLM knows nothing of.
        unwanted = (call.id for call in self._calls[tree.id].values() if call not in awaited)
        if ended := [id_ for id_ in unwanted if id_ in self._open]:
            self.inner.abort_request(ended)
        for id_ in ended:
            del self._open[id_]

    def _write(self, tree: Tree, branch: Branch) -> list[_Call]:
        """Write its students' next tokens, or else return the calls that it waits for."""
        calls = [self._pen(tree, branch, student) for student in tree.students(branch)]
        done = len(branch.answer if branch.cued else branch.working)
        if any(len(call.tokens) <= done for call in calls):
            return calls
        groups = defaultdict(list)
        for member, call in enumerate(calls):
            groups[call.tokens[done]].append(member)
        self._writer.write(tree, branch, groups)
        return []

    def _pen(self, tree: Tree, branch: Branch, student: Student) -> _Call:
        """Greedy students with one ratio write alike, so they share a call."""
        calls, request = self._calls[tree.id], tree.job.request
        purpose = branch.prompt, branch.cue, student if student.temperature else student.ratio
        if purpose not in calls:
            calls[purpose] = self._call(
                *(tree, branch, student.ratio, student.temperature),
                top_p=max(request.top_p, 1e-9),
                seed=student.entropy(*tree.occasion(branch)) % 2**63,
                max_tokens=request.answer_tokens if branch.cued else request.max_tokens,
                stop_token_ids=sorted(self._writer.ends),
            )
        return calls[purpose]

    def _read(self, tree: Tree, branch: Branch) -> list[_Call]:
        """Each bound's logits for the options give every student's law, however many they are."""
        calls, options, students = self._calls[tree.id], tree.options(branch), tree.students(branch)
        ends = [1.0, 0.0] if any(student.ratio < 1 for student in students) else [1.0]
        for end in ends:
            if (branch, end) not in calls:
                calls[branch, end] = self._call(
                    tree, branch, end, 0, max_tokens=1, logprob_token_ids=options
                )
        waited = [calls[branch, end] for end in ends]
        if not all(call.logits for call in waited):
            return waited
        logits = torch.tensor([[call.logits[token] for token in options] for call in waited])
        node = mixing.Node(0, len(ends) - 1, students, tree.occasion(branch))
        ((own, *laws),) = mixing.read_options(logits, logits, [node], [[*range(len(options))]])
        if branch.aside:
            self._writer.glimpse(tree, branch, Glimpse(own))
        else:
            self._writer.finish(tree, branch, laws, own)
        return []

    def _call(
        self, tree: Tree, branch: Branch, ratio: float, temperature: float, **settings: Any
    ) -> _Call:
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        tokens = [*next(iter(branch.strands.values())).tokens]
        ours: dict[str, Any] = {"ratio": ratio, "temperature": temperature or 1.0}
        if (noise := tree.job.request.noise) and ratio < 1:
            key, prompt, step = tree.occasion(branch)
            ours |= {"noise": astuple(noise), "occasion": (key, prompt, step - len(tokens))}
        call = _Call(str(next(self._ids)))
        parameters = SamplingParams(
            **settings,
            temperature=float(temperature > 0),
            extra_args=ours,
            ignore_eos=True,
            detokenize=False,
            output_kind=RequestOutputKind.DELTA,
        )
        prompt_tokens = {"type": "token", "prompt_token_ids": tokens}
        self.inner.add_request(call.id, prompt_tokens, parameters, priority=tree.priority)
        self._open[call.id] = tree, call
        return call
