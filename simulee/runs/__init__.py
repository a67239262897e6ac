"""The run folder."""

from simulee.runs.folder import RunFolder
from simulee.runs.outputs import Run, load_run

__all__ = ["Run", "RunFolder", "load_run"]
