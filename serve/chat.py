"""The OpenAI-compatible routes, in which each student is a model."""

import json
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, StreamingResponse

from serve.classroom import Classroom
from serve.conversation import TUTOR, Chat, student_named
from serve.metrics import Metrics
from serve.refusals import Refusal
from simulee.engine.requests import Draft, Reply, Result, Student
from simulee.engine.stops import settled

Json = dict[str, Any]


def routes(classroom: Classroom, metrics: Metrics) -> APIRouter:
    router, population, replicas = (
        APIRouter(tags=["Students"]),
        classroom.population,
        classroom.replicas,
    )
    created = int(time.time())

    def described(student: Student) -> Json:
        standing = population.calibration and population.calibration.students.get(student.id)
        return {
            **{"id": student.id, "object": "model", "created": created, "owned_by": "simulee"},
            **{"ratio": student.ratio, "temperature": student.temperature},
            "accuracy": standing and standing.accuracy,
            "calibration": standing
            and population.calibration
            and asdict(standing) | {"bank": population.calibration.bank},
        }

    async def has_tutor(name: str) -> bool:
        return name == TUTOR and (await replicas.about()).has_tutor

    @router.get("/v1/models")
    async def list_students() -> Json:
        """Each student, with its ratio and its unaided accuracy on the calibration bank."""
        tutors = [student_named(TUTOR, population, True)] if await has_tutor(TUTOR) else []
        everyone = dict.fromkeys([*population.students, *tutors])
        return {"object": "list", "data": list(map(described, everyone))}

    @router.get("/v1/models/{name:path}")
    async def get_student(name: str) -> Json:
        """One student."""
        return described(student_named(name, population, await has_tutor(name)))

    @router.post("/v1/chat/completions")
    async def chat(given: Chat) -> Response:
        """A student's next turn in a conversation with its tutor."""
        began, request = (
            time.perf_counter(),
            given.request(population, await has_tutor(given.model)),
        )
        head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": given.model,
        }
        if not given.stream:
            return JSONResponse(head | _completion(_checked(await replicas.result(request))))
        events = replicas.events(request, streamed=True)
        first = await anext(events)  # before the headers, so that a refusal has its own status
        if isinstance(first, Result):
            _checked(first)
        metrics.first_token.observe(time.perf_counter() - began)
        return StreamingResponse(
            _Stream(given, head).lines(first, events), media_type="text/event-stream"
        )

    return router


class _Stream:
    """Turns drafts into chunks, whose texts add up to the unstreamed reply."""

    def __init__(self, given: Chat, head: Json) -> None:
        self._stop, self._with_usage = given.stop, given.stream_options.include_usage
        self._head = head | {"object": "chat.completion.chunk"}
        self._sent = [0] * given.n  # characters

    async def lines(
        self, first: Draft | Result, events: AsyncGenerator[Draft | Result]
    ) -> AsyncIterator[str]:
        opening = (
            self._choice(n, {"role": "assistant", "content": ""}) for n in range(len(self._sent))
        )
        async with aclosing(events):
            try:
                yield "".join([*opening, *self._chunks(first)])
                async for event in events:
                    if chunks := "".join(self._chunks(event)):
                        yield chunks
            except Refusal as refusal:
                yield _line(refusal.body)

    def _chunks(self, event: Draft | Result) -> Iterator[str]:
        if not isinstance(event, Result):
            for index, draft in event.items():
                yield from self._news(index, settled(draft, self._stop))
            return
        for index, reply in _choices(event):
            yield from self._news(index, reply.text)
            yield self._choice(index, {}, _why(reply))
        if self._with_usage:
            yield _line(self._head | {"choices": [], "usage": _usage(event)})
        yield "data: [DONE]\n\n"

    def _news(self, index: int, text: str) -> Iterator[str]:
        if new := text[self._sent[index] :]:
            self._sent[index] = len(text)
            yield self._choice(index, {"content": new})

    def _choice(self, index: int, delta: Json, why: str | None = None) -> str:
        choice = {"index": index, "delta": delta, "logprobs": None, "finish_reason": why}
        return _line(
            self._head | {"choices": [choice]} | ({"usage": None} if self._with_usage else {})
        )


def _line(content: Json) -> str:
    return f"data: {json.dumps(content)}\n\n"


def _completion(result: Result) -> Json:
    choices = [
        {
            "index": index,
            "message": {"role": "assistant", "content": reply.text, "refusal": None},
            "logprobs": None,
            "finish_reason": _why(reply),
        }
        for index, reply in _choices(result)
    ]
    return {"object": "chat.completion", "choices": choices, "usage": _usage(result)}


def _checked(result: Result) -> Result:
    if not result.error:
        return result
    code = "context_length_exceeded" if "context" in result.error else "invalid_value"
    raise Refusal(400, code, f"this conversation cannot be answered: {result.error}.", "messages")


def _choices(result: Result) -> list[tuple[int, Reply]]:
    return sorted((index, reply) for reply in result.replies for index in reply.students)


def _why(reply: Reply) -> str:
    return "length" if reply.cut_off else "stop"


def _usage(result: Result) -> Json:
    read, written = result.prompt_tokens, sum(reply.tokens for _, reply in _choices(result))
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
