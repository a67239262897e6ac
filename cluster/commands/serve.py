"""`simulee serve`: the class over HTTP."""

import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from cluster.commands.options import (
    AddressOption,
    DtypeOption,
    EngineOptions,
    PopulationOptions,
    grouped,
    option,
)
from serve import limits
from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError

if TYPE_CHECKING:
    from serve.front import Settings


@dataclass(frozen=True)
class ServeOptions(EngineOptions, PopulationOptions):
    """Those of the command, and the `args` of a Serve config file."""

    dtype: DtypeOption = Precision.AUTO
    jobs: Annotated[str, option("DIR", "Where jobs are kept: a folder, or a URI.")] = "simulee-jobs"
    queue: Annotated[
        int, option("N", "Replies that one replica holds at once. More get 429.", min=1)
    ] = limits.PLACES

    def settings(self, key: str | None) -> "Settings":
        from serve.front import Settings
        from serve.guard import key_hash
        from simulee.stores import absolute

        if (population := self.chosen()).lacks_concepts:
            raise SimuleeError("a knowledge class needs `concepts`. Give it as a --population.")
        bounds = population.upper.locate(), population.lower.locate()
        return Settings(population, bounds, absolute(self.jobs), key_hash(key) if key else None)


@grouped
def serve(
    given: ServeOptions,
    port: Annotated[int, option("N", "0 takes any free one.", min=0, max=65535)] = 8000,
    host: Annotated[str, option("HOST", "0.0.0.0 opens it to the network.")] = "127.0.0.1",
    pairs: Annotated[int | None, option("N", "The most replicas.", "as fit", min=1)] = None,
    address: AddressOption = None,
) -> None:
    """Serve the class: an OpenAI-compatible API, jobs, and a page. The key is SIMULEE_API_KEY."""
    from cluster.hosting import hosted, wait_for_stop
    from serve.guard import KEY, own_key

    key = (own := own_key()) or secrets.token_urlsafe(24)
    with hosted(given, key, host, port, pairs, address) as url:
        # A user's own key stays out of whatever logs this.
        page = f"{url}/" if own else f"{url}/#key={quote(key)}"
        print(f"Page: {page}\nAPI:  {url}/v1\nKey:  {f'from {KEY}' if own else key}", flush=True)
        wait_for_stop()


def application(args: dict[str, Any]) -> Any:
    """What a Serve config file imports. The file sets each replica's resources and their number."""
    from actors.placement import Seat
    from cluster.named_options import options_named
    from serve.application import application

    given = options_named(ServeOptions, args)
    seat = Seat(1, backend=given.backend)
    return application(given.settings(None), given.dtype, given.queue, seat, most=1)
