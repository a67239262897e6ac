"""`simulee serve`: the class over HTTP."""

import os
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from cluster.commands.options import AddressOption, DtypeOption, PopulationOptions, grouped, option
from serve import limits
from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError

if TYPE_CHECKING:
    from serve.front import Settings

KEY = "SIMULEE_API_KEY"


@dataclass(frozen=True)
class ServeOptions(PopulationOptions):
    """Those of the command, and the `args` of a Serve config file."""

    dtype: DtypeOption = Precision.AUTO
    jobs: Annotated[str, option("DIR", "Where jobs are kept: a folder, or a URI.")] = "simulee-jobs"
    queue: Annotated[
        int, option("N", "Replies that one replica holds at once. More get 429.", min=1)
    ] = limits.PLACES

    def settings(self, key: str) -> "Settings":
        from serve.front import Settings
        from serve.guard import key_hash
        from simulee.stores import absolute

        if not (key.isascii() and key.isprintable()):
            raise SimuleeError(f"{KEY} must be plain ASCII, as it travels in a header.")
        population = self.chosen()
        bounds = population.upper.locate(), population.lower.locate()
        return Settings(population, bounds, absolute(self.jobs), key_hash(key))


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

    key = (own := os.environ.get(KEY, "").strip()) or secrets.token_urlsafe(24)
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
    if not (key := os.environ.get(KEY, "").strip()):
        raise SimuleeError(f"the service needs a key. Set {KEY} where Ray starts on the head node.")
    return application(given.settings(key), given.dtype, given.queue, Seat(1), most=1)
