"""An OpenAI-compatible service as an engine, for one reply to one prompt."""

import os
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from pydantic import HttpUrl

from simulee.engine.requests import Reply, Request, Result
from simulee.errors import SimuleeError

KEY_VARIABLE = "SIMULEE_ENDPOINT_KEY"  # never OPENAI_API_KEY, which is not meant for every host
AT_ONCE = 4
RETRIES = 6
_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}
_REFUSALS = (400, 413, 422)  # of one item, such as for its length or by a content filter


class Endpoint:
    underway = 0.0

    def __init__(self, url: str, model: str, timeout: float) -> None:
        import openai

        try:
            self._model, self._host = model, HttpUrl(url).host
        except ValueError:
            raise SimuleeError(
                "--endpoint takes an address such as https://example.org/v1."
            ) from None
        key = os.environ.get(KEY_VARIABLE) or "none"

        def keep_to_ours(request: Any) -> None:
            """The client adds headers from the environment, which are meant for other hosts."""
            for name in set(request.headers) - _HEADERS:
                del request.headers[name]
            request.headers["authorization"] = f"Bearer {key}"

        # The client backs off and honours Retry-After. A redirect would send items elsewhere.
        http = openai.DefaultHttpxClient(
            follow_redirects=False, event_hooks={"request": [keep_to_ours]}
        )
        self._client = openai.OpenAI(
            base_url=url, api_key=key, timeout=timeout, max_retries=RETRIES, http_client=http
        )
        self._threads = ThreadPoolExecutor(AT_ONCE)
        self._calls: set[Future[Result]] = set()

    @property
    def has_room(self) -> bool:
        return len(self._calls) < AT_ONCE

    def submit(self, request: Request) -> None:
        self._calls.add(self._threads.submit(self._ask, request))

    def collect(self) -> list[Result]:
        """A failure is raised only once the replies that were paid for have been handed over."""
        done = wait(self._calls, return_when=FIRST_COMPLETED).done
        if any(call.exception() for call in done):
            done = {call for call in self._calls if not call.exception()} or done
        self._calls -= done
        return [call.result() for call in done]

    def _ask(self, request: Request) -> Result:
        import openai

        try:
            choice = self._client.chat.completions.create(
                model=self._model,
                messages=[vars(message) for message in request.prompts[0]],  # type: ignore[misc]
            ).choices[0]
            text = (choice.message.content or "").strip().encode(errors="replace").decode()
            cut_off = choice.finish_reason == "length"
        except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError) as error:
            status = getattr(error, "status_code", None)
            reason = f"status {status}" if status else type(error).__name__
            if status in _REFUSALS:
                return Result(request.key, [], [], reason)
            raise SimuleeError(
                f"{self._host} gave no reply ({reason}). Check --endpoint, --generator and "
                f"{KEY_VARIABLE}, then run the same command again: what was written is kept."
            ) from None
        # It cannot be handed an opening, so it writes that too.
        return Result(
            request.key, [], [Reply(0, [0], text.removeprefix(request.opening), 0, cut_off)]
        )
