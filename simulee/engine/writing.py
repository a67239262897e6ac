"""The course of a reply: prompt, working, cue, answer. It holds no tensors."""

from functools import cache

from simulee.engine.bounds import Reader
from simulee.engine.requests import Draft, Glimpse, Message, Reply, Request, Result
from simulee.engine.stops import before_stop
from simulee.engine.tree import LOWER, UPPER, Branch, Cue, Job, Strand, Tree
from simulee.errors import SimuleeError


class Writer:
    def __init__(self, readers: list[Reader], pieces: list[list[int]] | None) -> None:
        """`pieces` spells each upper token for a lower bound with another vocabulary."""
        upper, lower = self._readers = readers
        self._pieces = pieces
        self.ends = upper.ends if pieces else upper.ends | lower.ends
        self._encode_cue = cache(upper.renderer.encode_cue)
        self._decode = upper.renderer.decode
        self.finished: list[Result] = []

    def begin(self, request: Request) -> list[Tree]:
        """A tree for each persona, with a branch for each prompt that holds all of its students."""
        job = Job(request, [Cue(*self._encode_cue(cue, request.options)) for cue in request.cues])
        groups: dict[str, list[int]] = {"": []}
        for position, student in sorted(enumerate(request.students), key=lambda s: s[1].ratio):
            groups.setdefault(student.persona, []).append(position)
        trees = [Tree(job, []) for _ in groups]
        for tree, (persona, students) in zip(trees, groups.items(), strict=True):
            for prompt in range(len(request.prompts)):
                self._open(tree, prompt, persona, students)
        for name in request.asides:
            try:
                trees[0].branches.append(self._aside(request, name))
            except SimuleeError:  # one that this bound cannot be asked is no reason to fail an item
                job.done += 1
        return [tree for tree in trees if tree.branches]

    def _open(self, tree: Tree, prompt: int, persona: str, students: list[int]) -> None:
        job, request = tree.job, tree.job.request
        messages = _told(request.prompts[prompt], persona)
        texts = [reader.renderer.render(messages, request.opening) for reader in self._readers]
        if persona:
            job.own_prompts[persona, prompt] = texts[UPPER]
        else:
            job.prompts.append(texts[UPPER])
        if not students:
            return
        strands = {b: Strand(r.renderer.encode(texts[b])) for b, r in enumerate(self._readers)}
        job.prompt_tokens = job.prompt_tokens or len(strands[UPPER].tokens)
        self._shed_bound(tree, branch := Branch(prompt, students, strands))
        cued = max(len(cue.tokens) for cue in job.cues) + request.answer_tokens
        self._check_length(branch.strands, request.max_tokens + cued)
        tree.branches.append(branch)
        if not request.max_tokens:
            self._cue(tree, branch)

    def write(self, tree: Tree, parent: Branch, groups: dict[int, list[int]]) -> None:
        """Give each group of the branch's students its token. They part where tokens differ."""
        if len(groups) > 1:
            tree.branches.remove(parent)
        for token, members in groups.items():
            branch = parent
            if len(groups) > 1:
                branch = parent.fork([parent.students[member] for member in members])
                self._shed_bound(tree, branch)
                tree.branches.append(branch)
            (self._answer if branch.cued else self._work)(tree, branch, token)

    def finish(
        self,
        tree: Tree,
        branch: Branch,
        probabilities: list[list[float]] | None = None,
        upper: list[float] | None = None,
        answer_cut_off: bool = False,
    ) -> None:
        tree.job.replies.append(
            Reply(
                prompt=branch.prompt,
                students=branch.students,
                text=before_stop(self._decode(branch.working), tree.job.request.stop),
                tokens=len(branch.working),
                cut_off=branch.cut_off,
                answer=self._decode(branch.answer).strip().partition("\n")[0],
                answer_cut_off=answer_cut_off,
                probabilities=probabilities,
                cue=branch.cue or 0,
                upper=upper,
                trace=hash((*branch.working, *branch.answer)),
                read=tree.job.own_prompts.get(
                    (tree.students(branch)[0].persona, branch.prompt), ""
                ),
            )
        )
        self._close(tree, branch, len(branch.students))

    def draft(self, tree: Tree) -> Draft:
        written = [(reply.students, reply.text) for reply in tree.job.replies]
        written += [(branch.students, self._decode(branch.working)) for branch in tree.branches]
        return {student: text for students, text in written for student in students if text}

    def glimpse(self, tree: Tree, branch: Branch, seen: Glimpse) -> None:
        assert branch.aside
        name = branch.aside[0]
        with_state = tree.job.request.asides[name].with_state
        tree.job.glimpses[name] = seen if with_state else Glimpse(seen.probabilities)
        self._close(tree, branch, 1)

    def _close(self, tree: Tree, branch: Branch, done: int) -> None:
        tree.branches.remove(branch)
        job = tree.job
        job.done += done
        if job.done == job.size:
            self.finished.append(
                Result(
                    job.request.key, job.prompts, job.replies, None, job.glimpses, job.prompt_tokens
                )
            )

    def _aside(self, request: Request, name: str) -> Branch:
        aside, renderer = request.asides[name], self._readers[UPPER].renderer
        cue = Cue(*self._encode_cue("", aside.options))
        tokens = renderer.encode(renderer.render(request.prompts[0], aside.opening)) + cue.tokens
        branch = Branch(0, [], {UPPER: Strand(tokens)}, aside=(name, cue.options))
        self._check_length(branch.strands, 0)
        return branch

    def _work(self, tree: Tree, branch: Branch, token: int) -> None:
        request = tree.job.request
        if not (ended := token in self.ends):
            self._extend(branch, [token])
            branch.working.append(token)
            ended = any(self._has_written(branch, stop) for stop in request.stop)
        branch.cut_off = not ended and len(branch.working) == request.max_tokens
        if ended or branch.cut_off:
            self._cue(tree, branch)

    def _has_written(self, branch: Branch, stop: str) -> bool:
        # A token holds at least a byte, and the first few of a tail may decode otherwise alone.
        return stop in self._decode(branch.working[-len(stop.encode()) - 4 :])

    def _cue(self, tree: Tree, branch: Branch) -> None:
        if not (tree.job.request.options or tree.job.request.answer_tokens):
            self.finish(tree, branch)
            return
        tree.branches.remove(branch)
        for number, cue in enumerate(tree.job.cues):
            cued = branch.fork(branch.students)
            cued.cue = number
            self._extend(cued, cue.tokens)
            tree.branches.append(cued)

    def _answer(self, tree: Tree, branch: Branch, token: int) -> None:
        if token not in self.ends:
            self._extend(branch, [token])
            branch.answer.append(token)
        ended = token in self.ends or "\n" in self._decode(branch.answer).lstrip()
        if ended or len(branch.answer) == tree.job.request.answer_tokens:
            self.finish(tree, branch, answer_cut_off=not ended)

    def _extend(self, branch: Branch, tokens: list[int]) -> None:
        for bound, strand in branch.strands.items():
            if bound == LOWER and self._pieces:
                strand.tokens += [piece for token in tokens for piece in self._pieces[token]]
            else:
                strand.tokens += tokens

    def _shed_bound(self, tree: Tree, branch: Branch) -> None:
        """Stop feeding a bound that has no weight for anyone in the branch."""
        students = tree.students(branch)
        if students[0].ratio == 1 or tree.job.request.noise:
            branch.strands.pop(LOWER, None)
        elif students[-1].ratio == 0 and not self._pieces:  # q leans on the upper bound too
            branch.strands.pop(UPPER, None)

    def _check_length(self, strands: dict[int, Strand], reply: int) -> None:
        for bound, strand in strands.items():
            if len(strand.tokens) + reply > (context := self._readers[bound].context):
                raise SimuleeError(
                    f"its prompt of {len(strand.tokens):,} tokens and a reply of up to {reply:,} "
                    f"exceed the {('upper', 'lower')[bound]} bound's context of {context:,}"
                )


def _told(messages: tuple[Message, ...], persona: str) -> tuple[Message, ...]:
    """Every prompt of ours begins with a system message."""
    first, *rest = messages
    return (Message(first.role, f"{first.content}\n{persona}"), *rest) if persona else messages
