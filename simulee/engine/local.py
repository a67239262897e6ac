"""The engine: each step is scheduled, run on both bounds, mixed and recorded."""

from functools import cache

import torch
from torch import Tensor

from simulee.engine import mixing
from simulee.engine.bounds import Reader
from simulee.engine.hardware import Hardware
from simulee.engine.requests import QUEUE, Checkpoint, Reply, Request, Result
from simulee.engine.runner import ModelRunner, Runner
from simulee.engine.scheduler import Limits, Ready, Scheduler
from simulee.engine.tree import LOWER, UPPER, Branch, Job, Strand, Tree
from simulee.engine.vocabulary import Bridge
from simulee.errors import SimuleeError


class LocalEngine:
    def __init__(
        self,
        readers: list[Reader],
        runners: list[Runner],
        device: str,
        limits: Limits | None = None,
    ) -> None:
        """Each list holds the upper bound's, then the lower bound's."""
        upper, lower = self._readers = readers
        self._runners = runners
        self._device = device
        self._bridge = None
        self._ends = upper.ends | lower.ends
        if upper.tokenizer.get_vocab() != lower.tokenizer.get_vocab():
            self._bridge = Bridge(upper.tokenizer, lower.tokenizer, upper.ends, lower.ends, device)
            self._ends = upper.ends
        self._encode_cue = cache(upper.renderer.encode_cue)
        tokens, branches = (8192, 1024) if device == "cuda" else (512, 192)
        capacity = min(runner.capacity for runner in runners)
        self.scheduler = Scheduler(limits or Limits(tokens, branches, capacity))
        self._finished: list[Result] = []

    @classmethod
    def load(
        cls, upper: Checkpoint, lower: Checkpoint, hardware: Hardware, limits: Limits | None = None
    ) -> "LocalEngine":
        """Both bounds in this process."""
        readers = [Reader(upper), Reader(lower)]
        runners = [ModelRunner(upper, hardware), ModelRunner(lower, hardware)]
        for runner in runners:
            runner.size_cache(0.5)
        return cls(readers, [*runners], hardware.device, limits)

    @property
    def busy(self) -> bool:
        trees = self.scheduler.running
        return bool(self.scheduler.waiting) or any(tree.branches for tree in trees)

    @property
    def room(self) -> int:
        return max(0, QUEUE - len(self.scheduler.waiting))

    @property
    def has_room(self) -> bool:
        return self.room > 0

    @property
    def underway(self) -> float:
        jobs = {id(tree.job): tree.job for tree in self.scheduler.running if tree.branches}
        done = sum(1 - job.unfinished / _replies(job.request) for job in jobs.values())
        return done + sum(
            len(branch.students)
            * len(branch.working)
            / (request.max_tokens + 1)
            / _replies(request)
            for tree in self.scheduler.running
            for request in [tree.job.request]
            for branch in tree.branches
        )

    def submit(self, request: Request) -> None:
        try:
            self.scheduler.waiting.append(self._plant(request))
        except SimuleeError as error:
            self._finished.append(Result(request.key, [], [], str(error)))

    def collect(self) -> list[Result]:
        self.step()
        finished, self._finished = self._finished, []
        return finished

    @torch.inference_mode()
    def step(self) -> None:
        steps, ready = self.scheduler.schedule()
        # The lower bound starts first, so that a remote one works while the upper does.
        pending = self._runners[LOWER].start(steps[LOWER])
        upper = self._runners[UPPER].start(steps[UPPER])()
        lower = pending().to(self._device)
        if ready:
            self._record(ready, *self._align(ready, upper, lower))

    def _plant(self, request: Request) -> Tree:
        cue, options = self._encode_cue(request.cue, request.options)
        texts = [
            [reader.renderer.render(messages, request.opening) for reader in self._readers]
            for messages in request.prompts
        ]
        tree = Tree(
            Job(request, [text[UPPER] for text in texts], cue, options, _replies(request)), []
        )
        order = sorted(range(len(request.students)), key=lambda s: request.students[s].ratio)
        for prompt, text in enumerate(texts):
            strands = {b: Strand(r.renderer.encode(text[b])) for b, r in enumerate(self._readers)}
            self._check_length(strands, request.max_tokens + len(cue) + request.answer_tokens)
            branch = Branch(prompt, order, strands)
            self._shed_bound(tree, branch)
            if request.max_tokens or self._cue(tree, branch):
                tree.branches.append(branch)
        return tree

    def _check_length(self, strands: dict[int, Strand], reply: int) -> None:
        for bound, strand in strands.items():
            if len(strand.tokens) + reply > (context := self._readers[bound].context):
                raise SimuleeError(
                    f"its prompt of {len(strand.tokens):,} tokens and a reply of up to {reply:,} "
                    f"exceed the {('upper', 'lower')[bound]} bound's context of {context:,}"
                )

    def _align(self, ready: list[Ready], upper: Tensor, lower: Tensor) -> tuple[Tensor, Tensor]:
        """Put both on one vocabulary. A bound that nobody needed borrows the other's rows."""
        if self._bridge:
            upper = self._bridge.mask(upper)
            if rows := [entry.rows[UPPER] for entry in ready if LOWER in entry.rows]:
                lower = self._bridge.carry(upper[rows], lower)
        return upper if len(upper) else lower, lower if len(lower) else upper

    def _record(self, ready: list[Ready], upper: Tensor, lower: Tensor) -> None:
        writing, nodes = [], []
        for entry in ready:
            tree, branch = entry.tree, entry.branch
            tree.branches = [other for other in tree.branches if other is not branch]
            occasion = (tree.job.request.key, branch.prompt, _step(branch))
            # A bound that is not needed has no weight, so any row will do.
            rows = entry.rows.get(UPPER, 0), entry.rows.get(LOWER, 0)
            node = mixing.Node(*rows, tree.students(branch), occasion)
            if branch.cued and tree.job.options:
                self._finish(
                    tree, branch, mixing.read_options(upper, lower, node, tree.job.options)
                )
            else:
                writing.append(entry)
                nodes.append(node)
        for entry, groups in zip(writing, mixing.next_tokens(upper, lower, nodes), strict=True):
            tree, parent = entry.tree, entry.branch
            for token, members in groups.items():
                branch = parent
                if len(groups) > 1:
                    branch = parent.fork([parent.students[member] for member in members])
                    self._shed_bound(tree, branch)
                if self._write(tree, branch, token):
                    tree.branches.append(branch)

    def _write(self, tree: Tree, branch: Branch, token: int) -> bool:
        """Add a token to the working or the answer. Returns whether the branch goes on."""
        request = tree.job.request
        if token in self._ends:
            return self._finish(tree, branch) if branch.cued else self._cue(tree, branch)
        self._extend(branch, [token])
        if not branch.cued:
            branch.working.append(token)
            branch.cut_off = len(branch.working) == request.max_tokens
            return self._cue(tree, branch) if branch.cut_off else True
        branch.answer.append(token)
        line_ended = "\n" in self._readers[UPPER].renderer.decode(branch.answer).lstrip()
        if line_ended or len(branch.answer) == request.answer_tokens:
            return self._finish(tree, branch, answer_cut_off=not line_ended)
        return True

    def _cue(self, tree: Tree, branch: Branch) -> bool:
        if not (tree.job.options or tree.job.request.answer_tokens):
            return self._finish(tree, branch)
        branch.cued = True
        self._extend(branch, tree.job.cue)
        return True

    def _extend(self, branch: Branch, tokens: list[int]) -> None:
        for bound, strand in branch.strands.items():
            if bound == LOWER and self._bridge:
                strand.tokens += [piece for t in tokens for piece in self._bridge.pieces[t]]
            else:
                strand.tokens += tokens

    def _shed_bound(self, tree: Tree, branch: Branch) -> None:
        """Stop feeding a bound that has no weight for anyone in the branch."""
        students = tree.students(branch)
        if students[0].ratio == 1:
            branch.strands.pop(LOWER, None)
        elif students[-1].ratio == 0 and not self._bridge:  # a bridge leans on the upper bound
            branch.strands.pop(UPPER, None)

    def _finish(
        self,
        tree: Tree,
        branch: Branch,
        probabilities: list[list[float]] | None = None,
        answer_cut_off: bool = False,
    ) -> bool:
        job, decode = tree.job, self._readers[UPPER].renderer.decode
        reply = Reply(
            prompt=branch.prompt,
            students=branch.students,
            text=decode(branch.working),
            tokens=len(branch.working),
            cut_off=branch.cut_off,
            answer=decode(branch.answer).strip().partition("\n")[0],
            answer_cut_off=answer_cut_off,
            probabilities=probabilities,
        )
        job.replies.append(reply)
        job.unfinished -= len(branch.students)
        if not job.unfinished:
            self._finished.append(Result(job.request.key, job.prompts, job.replies))
        return False


def _replies(request: Request) -> int:
    return len(request.students) * len(request.prompts)


def _step(branch: Branch) -> int:
    return len(branch.working) + branch.cued + len(branch.answer)
