"""Removes a temporary folder however the command ends, `kill -9` included.

Left alone, Ray's agents outlive a killed command by a minute, and its files stay for good.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

WORKPLACE = "work"  # the processes to end are those that run in this subfolder


@contextmanager
def watched_folder() -> Iterator[Path]:
    """An owner-only folder that goes, with the processes working in it, when this process does."""
    # Socket paths are limited to about 100 bytes, which a user's own temporary folder can exceed.
    short = "/tmp" if os.name == "posix" else None
    folder = Path(tempfile.mkdtemp(prefix="simulee-", dir=short)).resolve()
    (folder / WORKPLACE).mkdir()
    command = [sys.executable, "-P", __file__, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def _clear_up(folder: Path) -> None:
    with suppress(KeyboardInterrupt):  # on Windows, Ctrl-C reaches this process too
        sys.stdin.read()  # returns when the command's end of the pipe closes
    workplace = str(folder / WORKPLACE)
    stragglers = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == workplace]
    for process in stragglers:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(stragglers, timeout=1)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clear_up(Path(sys.argv[1]))
