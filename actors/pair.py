"""The driver's handle on one pair of bounds, held in a placement group."""

import pickle
from typing import Any

import ray
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from actors.placement import Seats
from actors.shells import EngineActor, LowerActor, Parcel, Report
from simulee.collector import collector_paused
from simulee.engine.requests import Request

LINK_SECONDS = 120  # that one GPU waits for the other, whose first step may compile kernels


class Pair:
    def __init__(self, seats: Seats, upper: Parcel, lower: Parcel, dtype: str) -> None:
        self.seats = seats
        self.group = placement_group([seat.bundle for seat in seats], strategy="PACK")
        shells: list[Any] = [EngineActor, LowerActor]
        self.actors = [
            shells[index]
            .options(
                num_cpus=seat.cpus,
                num_gpus=seat.gpus,
                enable_task_events=False,  # they keep errors, which could quote an item
                scheduling_strategy=PlacementGroupSchedulingStrategy(self.group, index),
            )
            .remote(seat, dtype)
            for index, seat in enumerate(seats)
        ]
        lower_actor = self.actors[1] if len(seats) > 1 else None
        self.call: ray.ObjectRef | None = self.actors[0].load.remote(
            upper, lower, lower_actor, LINK_SECONDS
        )
        self.report: Report | None = None  # the latest, once it has loaded
        self.held: dict[str, Request] = {}

    @property
    def placed(self) -> bool:
        return placement_group_table(self.group)["state"] == "CREATED"

    def advance(self, requests: list[Request]) -> None:
        self.held |= {request.key: request for request in requests}
        if self.held:
            # Ray's own pickler calls back into Python for every object.
            self.call = self.actors[0].advance.remote(pickle.dumps(requests))

    def receive(self) -> Report:
        assert self.call is not None
        call, self.call = self.call, None
        with collector_paused():
            self.report = report = ray.get(call)
        for result in report.results:
            del self.held[result.key]
        return report

    def close(self) -> None:
        for actor in self.actors:
            ray.kill(actor)
        remove_placement_group(self.group)
