"""OpenAI's chat request, and what it asks of the engine."""

import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from serve import limits
from serve.refusals import Refusal
from serve.replica import CHAT
from simulee.engine.requests import Message, Request, Student
from simulee.students.dialogue import alternating
from simulee.students.methods import noise_of, voiced
from simulee.students.population import COLDEST, Population
from simulee.students.prompts import digest

TUTOR, ANY_RATIO = "tutor", "ratio="
_TUTORING = "You are a tutor, and the user is your student. Help them in a sentence or two."
# Clients send these unasked. At these values they change nothing, and at others they are refused.
_NEUTRAL: dict[str, list[Any]] = {
    **{"frequency_penalty": [0], "presence_penalty": [0], "logprobs": [False], "store": [False]},
    **{"logit_bias": [{}], "tools": [[]], "tool_calls": [[]], "tool_choice": ["none", "auto"]},
    **{"response_format": [{"type": "text"}], "modalities": [["text"]], "annotations": [[]]},
    **{"include_obfuscation": [False], "service_tier": ["auto", "default"], "top_logprobs": [0]},
}
_LABELS = {
    "user",
    "name",
    "metadata",
    "safety_identifier",
    "prompt_cache_key",
    "parallel_tool_calls",
}

Ratio = Annotated[float, Field(ge=0, le=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _OpenAI(Strict):
    @model_validator(mode="before")
    @classmethod
    def _without_idle_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            name: value
            for name, value in given.items()
            if value is not None and name not in _LABELS and value not in _NEUTRAL.get(name, ())
        }


def _joined(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    for part in content:
        if not isinstance(part, dict) or not isinstance(part.get("text"), str):
            kind = part.get("type") if isinstance(part, dict) else part
            raise ValueError(f"only text parts are supported, not {kind!r:.40}")
    return "\n".join(part["text"] for part in content)


class Turn(_OpenAI):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[str, BeforeValidator(_joined)]


class StreamOptions(_OpenAI):
    include_usage: bool = False


class Chat(_OpenAI):
    model: str = Field(description=f"A student's id, `{ANY_RATIO}0.3`, or `{TUTOR}`.")
    messages: list[Turn] = Field(
        min_length=1, max_length=limits.MESSAGES, description="The tutor is `user`."
    )
    ratio: Ratio | None = Field(None, description="In place of the student's own.")
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: Ratio = 1
    seed: int | None = Field(None, ge=-(2**63), lt=2**64)
    n: int = Field(1, ge=1, le=limits.CHOICES)
    max_tokens: int | None = Field(None, ge=1, le=limits.REPLY_TOKENS)
    max_completion_tokens: int | None = Field(None, ge=1, le=limits.REPLY_TOKENS)
    stop: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=limits.STOP_CHARACTERS)]],
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = Field([], max_length=limits.STOPS)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()

    def request(self, population: Population, has_tutor: bool) -> Request:
        student = student_named(self.model, population, has_tutor)
        tutoring = student.id == TUTOR and student not in population.students
        prompt = self._prompt(_TUTORING if tutoring else population.wording.dialogue)
        if self.temperature is not None:
            # As with OpenAI, whoever asks for sampling and gives no seed gets a new draw each time.
            temperature = self.temperature if self.temperature >= COLDEST else 0
            student = replace(student, temperature=temperature, seed=secrets.randbits(63))
        student = replace(
            student,
            ratio=student.ratio if self.ratio is None else self.ratio,
            seed=student.seed if self.seed is None else self.seed,
        )
        choices = tuple(replace(student, draws=f"{student.id} {n}") for n in range(self.n))
        caps = filter(None, [self.max_tokens, self.max_completion_tokens])
        return Request(
            key=digest([(turn.role, turn.content) for turn in prompt]),
            prompts=(prompt,),
            students=choices if tutoring else voiced(population, choices),
            max_tokens=min(caps, default=min(population.max_tokens, limits.REPLY_TOKENS)),
            top_p=self.top_p,
            stop=tuple(self.stop),
            noise=noise_of(population),
            priority=CHAT,
        )

    def _prompt(self, usual: str) -> tuple[Message, ...]:
        if sum(len(turn.content) for turn in self.messages) > limits.CHARACTERS:
            message = f"the messages hold more than {limits.CHARACTERS:,} characters."
            raise Refusal(400, "context_length_exceeded", message, "messages")
        spoken = [
            Message(t.role, t.content) for t in self.messages if t.role in ("user", "assistant")
        ]
        rules = [t.content for t in self.messages if t.role in ("system", "developer")]
        if spoken and spoken[-1].role == "assistant":
            message = "the last message must be the `user`'s. Continuing a reply is not supported."
            raise Refusal(400, "invalid_value", message, "messages")
        return Message("system", "\n\n".join(rules or [usual])), *alternating(spoken)


def student_named(name: str, population: Population, has_tutor: bool) -> Student:
    """A name only ever picks among what is loaded."""
    if found := next((student for student in population.students if student.id == name), None):
        return found
    usual = replace(population.students[0], id=name, draws="", persona="")
    if name == TUTOR and has_tutor:
        return replace(usual, ratio=1.0)
    with suppress(ValueError):
        if name.startswith(ANY_RATIO) and 0 <= (ratio := float(name[len(ANY_RATIO) :])) <= 1:
            return replace(usual, ratio=ratio)
    message = (
        f"no student is called {name!r:.80}. See /v1/models, or name one such as {ANY_RATIO}0.3."
    )
    raise Refusal(404, "model_not_found", message, "model")
