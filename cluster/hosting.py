"""The service, for as long as `simulee serve` runs."""

import logging
import re
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from actors.placement import Placement
from cluster import runtime
from cluster.launching import Launcher
from cluster.terminal import say
from simulee.errors import SimuleeError, ending

if TYPE_CHECKING:
    from cluster.commands.serve import ServeOptions

_ALL_INTERFACES = ("0.0.0.0", "::")


@contextmanager
def hosted(
    given: "ServeOptions", key: str, host: str, port: int, pairs: int | None, address: str | None
) -> Iterator[str]:
    """Yields its URL, once it is ready."""
    launcher = Launcher(address, backend=given.backend)
    if not launcher.cluster or not port:
        port = _free(host, port)
    with ExitStack() as stack:
        stack.enter_context(_stopping())
        runtime.prepare(embedded=not launcher.cluster)  # as the service's modules import Ray
        from actors.launch import seat_pairs
        from serve.application import application
        from serve.jobs import JobsFolder

        settings = given.settings(key)
        with JobsFolder.open(settings.jobs):  # to refuse a bad one before any model loads
            launcher.announce(*settings.bounds)
        embedded = stack.enter_context(launcher.ray())
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray's own aborts in 3 seconds
        seats, _, hardware = seat_pairs(
            *settings.bounds, given.dtype, Placement.TOGETHER, pairs, embedded, given.backend
        )
        most = len(seats) if embedded else pairs or len(seats)
        _start_serve(host, port, stack, embedded)
        _run(application(settings, hardware.dtype, given.queue, seats[-1][0], most))
        say(f"Serving on {hardware.device} in {hardware.dtype}. Jobs are kept in {settings.jobs}.")
        shown = "127.0.0.1" if host in _ALL_INTERFACES else f"[{host}]" if ":" in host else host
        yield f"http://{shown}:{port}"


def wait_for_stop() -> None:
    while True:
        time.sleep(3600)


def _start_serve(host: str, port: int, stack: ExitStack, embedded: bool) -> None:
    from ray import serve

    from serve.application import LOGS, NAME

    logging.getLogger("ray.serve").disabled = True
    # Proxies keep the host and port that they began with, and our shutdown ends every application.
    if (running := serve.status()).proxies or running.applications:
        raise SimuleeError(
            "Serve is running on that cluster already. Add simulee to its config file, or stop it "
            "with `serve shutdown`."
        )
    if not embedded:
        stack.callback(serve.shutdown)
    with _explained():
        serve.start("HeadOnly", {"host": host, "port": port}, logging_config=LOGS)
    stack.callback(serve.delete, NAME)  # which gives jobs time to save


def _run(app: Any) -> None:
    from ray import serve

    from serve.application import NAME

    with _explained():
        serve.run(app, name=NAME)


@contextmanager
def _explained() -> Iterator[None]:
    """Serve passes on a replica's failure as the text of its traceback."""
    try:
        yield
    except Exception as error:
        ours = re.findall(r"SimuleeError: (.+)", str(error))
        reason = ours[-1] if ours else f"the service could not start: {ending(error)}"
        raise SimuleeError(reason) from None


@contextmanager
def _stopping() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. Unfinished jobs go on when it is started again.")
        sys.exit(0)


def _free(host: str, port: int) -> int:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as server:
            return server.getsockname()[1]
    except OSError as error:
        raise SimuleeError(
            f"cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
