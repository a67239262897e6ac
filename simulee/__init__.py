"""Simulated students of controlled ability sit a test before real ones do."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simulee.analysing import analyse
    from simulee.analysis.anchors import Anchors
    from simulee.analysis.realism import realism
    from simulee.analysis.validity import evaluate
    from simulee.engine.requests import Student
    from simulee.errors import SimuleeError
    from simulee.items import Bank, Item, ItemType, read_bank
    from simulee.models.bound import Bound
    from simulee.runs import Run, load_run
    from simulee.simulation import simulate
    from simulee.students.population import Population
    from simulee.students.wording import Wording

__all__ = [
    "Anchors",
    "Bank",
    "Bound",
    "Item",
    "ItemType",
    "Population",
    "Run",
    "SimuleeError",
    "Student",
    "Wording",
    "analyse",
    "evaluate",
    "load_run",
    "read_bank",
    "realism",
    "simulate",
]

# Lightest first, so that asking for a name loads no more than it needs.
_HOMES = (
    "errors",
    "items",
    "students.population",
    "runs",
    "analysis.validity",
    "analysis.realism",
    "simulation",
    "analysing",
)


def __getattr__(name: str) -> object:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"simulee.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'simulee' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
