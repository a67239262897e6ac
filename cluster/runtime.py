"""Starts a private Ray that ends with the command, or joins a cluster."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from simulee.errors import SimuleeError, gist
from simulee.files import is_uploaded
from simulee.janitor import WORKPLACE, watched_folder

# Ray reads these when it is imported.
ALWAYS = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or it uploads the working folder, items and all
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",  # or it may report that reports are off
}
EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this is what binds it to loopback
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # one a process, as Ray reads it only once
    "HF_HUB_OFFLINE": "1",  # for workers: the driver has done any downloading
    # At ten rounds a second each, Serve's housekeeping takes a twentieth of a laptop's engine.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "5000",
}
# What Ray's processes would otherwise look for in their own, empty home.
_AT_HOME = {
    "AWS_CONFIG_FILE": ".aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "TRITON_HOME": "",
    "VLLM_CACHE_ROOT": ".cache/vllm",
}
_ON_WORKERS = ("actors.py", "simulee.py", "tuning.py")
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


def prepare(embedded: bool) -> None:
    """Import Ray as it will be needed, for a caller that must import it before starting it."""
    from huggingface_hub import constants  # noqa: F401  (before it is told to stay offline)

    with _environment(ALWAYS | EMBEDDED if embedded else ALWAYS):
        import ray  # noqa: F401


@contextmanager
def embedded(**resources: Any) -> Iterator[Path]:
    """Ray on this machine alone, behind a token of its own. Yields the folder of its files."""
    prepare(embedded=True)
    with watched_folder() as folder, _environment(ALWAYS | EMBEDDED):
        import ray

        try:
            with starting_in(folder):
                ray.init(
                    address="local",
                    include_dashboard=False,
                    _temp_dir=str(folder / "ray"),  # a subfolder, as Ray opens it to everyone
                    _system_config={"automatic_object_spilling_enabled": False},  # items on disk
                    **_QUIET,
                    **resources,
                )
            yield folder
        finally:
            ray.shutdown()


@contextmanager
def starting_in(folder: Path) -> Iterator[None]:
    """The home and working folder that a private Ray's processes are to inherit."""
    from huggingface_hub import constants as hub
    from ray._private import ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError("Ray was imported too early to be kept on loopback")
    # Ray asks cloud metadata addresses unless its home holds this file.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    # Their temporary files, which may hold items, go with the folder too.
    home = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), str(folder))
    caches = {"HF_HOME": hub.HF_HOME, "HF_HUB_CACHE": str(Path(hub.HF_HUB_CACHE).absolute())}
    caches |= {
        name: os.environ.get(name, str(Path.home() / usual)) for name, usual in _AT_HOME.items()
    }
    caches["PYTHONUSERBASE"] = site.getuserbase()
    # Workers import from the folder that Ray starts in, where a user may have an actors.py.
    with _environment(home | caches), chdir(folder / WORKPLACE):
        yield


@contextmanager
def joined(address: str) -> Iterator[None]:
    home = Path.cwd()
    for name in _ON_WORKERS if is_uploaded(home) else ():
        if (home / name).exists():
            raise SimuleeError(
                f"the job's workers would import your {name} in place of simulee's own. Submit it "
                "from a folder without that file."
            )
    with _environment(ALWAYS), tempfile.TemporaryDirectory() as empty, chdir(home):
        import ray

        try:
            host, _, port = address.rpartition(":")
            if port.isdigit() and "//" not in host:  # Ray itself would retry for many minutes
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            os.chdir(empty)  # or workers would import from this folder
            ray.init(address=address, **_QUIET)
            # A job's folder is unpacked again, under our feet, by any other node on this machine.
            if not is_uploaded(home):
                os.chdir(home)
        except (OSError, OverflowError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise SimuleeError(
                f"cannot join Ray at {address}: {gist(error)}. Give the head node's host and port, "
                "and its token in RAY_AUTH_TOKEN."
            ) from None
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
