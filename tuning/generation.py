"""The paper's pipeline: a style sample from the weak model, then errors from a generator."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import Any

from simulee.engine.requests import Engine, Reply, Request, results_of
from simulee.errors import SimuleeError
from simulee.items import Item, ItemType
from simulee.progress import progress_bar
from simulee.runs.shelf import Shelf
from simulee.scoring.marking import marking_request
from simulee.students.population import Population
from simulee.students.prompts import request_for
from tuning.errors import GENERATOR, Kind, Rejected, briefs
from tuning.folder import AdapterFolder

Opener = Callable[[], AbstractContextManager[Engine]]

ERRORS, REJECTED = "errors.jsonl", "rejected.jsonl"
STYLES, SHELF = "styles", "generated"
_STYLE_TOKENS = 32


def generate(
    items: Sequence[Item],
    kinds: tuple[Kind, ...],
    weak: Opener,
    generator: Opener,
    folder: AdapterFolder,
) -> dict[str, Any]:
    """Write errors.jsonl, and return the yield. An engine is opened only if it has work."""
    sampled, shelf = Shelf(folder.path / STYLES), Shelf(folder.path / SHELF)
    replies = partial(_replies, ask=not folder.is_training)  # a checkpoint needs the same errors
    writer = Population(students=[GENERATOR], max_tokens=_STYLE_TOKENS)
    usable = [item for item in items if item.type is not ItemType.MULTIPLE_KEYS]
    bare = {"cues": ("",), "options": (), "answer_tokens": 0, "asides": {}}
    with ExitStack() as stack:
        requests = [replace(request_for(item, writer), **bare) for item in usable]  # type: ignore[arg-type]
        styles = replies(requests, lambda: stack.enter_context(weak()), sampled, "style samples")
    asked = [
        (brief, brief.request(style.text if style else ""))
        for item, style in zip(usable, styles, strict=True)
        for brief in briefs(item, kinds)
    ]
    rows, rejected = [], []
    with ExitStack() as stack:
        engine = cache(lambda: stack.enter_context(generator()))
        written = replies([request for _, request in asked], engine, shelf, "errors")
        for (brief, _), reply in zip(asked, written, strict=True):
            try:
                if reply is None:
                    raise Rejected("the generator refused it, or it is too long")
                rows.append((brief.item, brief.read(reply)))
            except Rejected as why:
                rejected.append(
                    {"id": brief.item.id, "why": str(why), "text": reply and reply.text}
                )
        opens = [(item, row) for item, row in rows if item.type is ItemType.OPEN]
        marks = replies([_marking(*each) for each in opens], engine, shelf, "marks")
    for (item, row), mark in zip(opens, marks, strict=True):
        if not (mark and mark.text.strip(" *").casefold().startswith("no")):
            rejected.append({"id": item.id, "why": "its answer is right", "text": row.pop("wrong")})
    kept = [row for _, row in rows if "wrong" in row]
    files = {ERRORS: _json_lines(kept), REJECTED: _json_lines(rejected)}
    folder.update(written=folder.write(files))
    if not kept:
        raise SimuleeError(
            f"none of the {len(asked):,} errors could be kept; {folder.path / REJECTED} says "
            "why. Choose a stronger --generator, and another --out."
        )
    reasons = Counter(line["why"] for line in rejected)
    left = len(items) - len(usable)
    return {"asked": len(asked), "kept": len(kept), "rejected": reasons, "items_left_out": left}


def _json_lines(rows: Iterable[dict[str, Any]]) -> bytes:
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return "".join(lines).encode(errors="replace")


def _marking(item: Item, row: dict[str, Any]) -> Request:
    """Written, not read from logits, so that an endpoint can answer it too."""
    request = marking_request(item.question, item.keys, [row["wrong"]])
    return replace(request, prompts=request.prompts[:1], options=(), max_tokens=2)


def _replies(
    requests: Iterable[Request], engine: Callable[[], Engine], shelf: Shelf, unit: str, ask: bool
) -> list[Reply | None]:
    """In order, from the shelf if they are there already. None where a request failed."""
    requests = list(requests)
    # Sorted, so that neighbours share their instructions.
    todo = {r.key: r for r in sorted(requests, key=lambda r: r.prompts[0][0].content)}
    if ask and (missing := [request for key, request in todo.items() if key not in shelf]):
        results = results_of(engine(), missing)
        with progress_bar(len(todo), len(todo) - len(missing), unit) as bar, ExitStack() as ending:
            ending.callback(shelf.save)
            for result in results:
                shelf.put(result)
                shelf.save(if_due=True)
                bar.update()
    found = (shelf.get(request.key) for request in requests)
    return [result.replies[0] if result and result.replies else None for result in found]
