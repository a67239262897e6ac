"""The Serve application: one front, and replicas of the pair that come and go with the load."""

from ray import serve

from actors.placement import Seat
from actors.shells import Parcel
from serve.front import Front, Settings
from serve.replica import PairReplica

NAME = "simulee"
LOGS = {"enable_access_log": False, "log_level": "WARNING"}
_UNBOUNDED = 10_000  # the replicas refuse by their own count, which knows a request's size
_WAITING = 1024  # calls that wait in the front while no replica is up, besides a queue's worth


def application(
    settings: Settings, dtype: str, places: int, seat: Seat, most: int
) -> serve.Application:
    """`seat` is each replica's resources, and `most` how many there may be."""
    common: dict = {
        "max_ongoing_requests": _UNBOUNDED,
        "max_constructor_retry_count": 1,
        "health_check_period_s": 2,
        "graceful_shutdown_wait_loop_s": 0.2,
        "logging_config": LOGS,
    }
    scaling = {"target_ongoing_requests": min(32, places / 4), "upscale_delay_s": 10}
    pairs = serve.deployment(
        PairReplica,
        name="pair",
        ray_actor_options={"num_cpus": seat.cpus, "num_gpus": seat.gpus},
        autoscaling_config={"min_replicas": 1, "max_replicas": most, **scaling},
        max_queued_requests=places + _WAITING,
        **common,
    )
    # On the head, so that it finds its jobs and its key again when it restarts.
    head = {"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}}
    front = serve.deployment(serve.ingress()(Front), name="front", ray_actor_options=head, **common)
    upper, lower = map(Parcel.pack, settings.bounds)
    return front.bind(settings, pairs.bind(upper, lower, dtype, seat.backend, places))
