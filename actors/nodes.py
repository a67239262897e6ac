"""What a cluster has, what it could grow to, and how long a place on it is worth waiting for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
import yaml
from ray._private.state import available_resources_per_node
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.exceptions import RayError

from actors.placement import count_gpus
from actors.shells import survey_worker
from simulee.engine.hardware import Hardware
from simulee.errors import SimuleeError, ending

PLACING_SECONDS = 600  # long enough for an autoscaler to bring up a node
JOINING_SECONDS = 30  # when only a node added by hand could help

Resources = Mapping[str, float]


def worker_hardware(dtype: str, embedded: bool) -> tuple[list[dict[str, float]], Hardware, int]:
    """Resources by node, and a worker's hardware and free memory. The driver's may be unlike."""
    nodes = _totals() if embedded else _idle()
    # On a cluster that has scaled down to its head, this brings up the first worker.
    kind = "GPU" if count_gpus(nodes) or (not embedded and most_gpus()) else "CPU"
    hardware, free = _survey(dtype, kind)
    if not any(node.get(kind) for node in nodes):
        nodes = _totals()
    if embedded and hardware.device != "cuda":  # Ray also finds GPUs that torch cannot use
        nodes = [node | {"GPU": 0} for node in nodes]
    return nodes, hardware, free


def most_gpus() -> int:
    """How many an autoscaler may bring the cluster to."""
    return sum(
        kind.get("resources", {}).get("GPU", 0) * kind.get("max_workers", 1)
        for kind in _node_types().values()
    )


def check_patience(bundles: Sequence[Resources], waited: float) -> None:
    """Give up on a request that has had no place for too long."""
    if waited <= JOINING_SECONDS:
        return
    wanted = " and ".join(
        " with ".join(f"{amount:g} {name}" for name, amount in bundle.items()) for bundle in bundles
    )
    if not _fit(bundles, _totals()) and not _may_grow():
        raise SimuleeError(
            f"the cluster has no room for {wanted} even when idle, and no node is on its way. "
            "Add a node, and run the same command again."
        )
    if waited > PLACING_SECONDS:
        raise SimuleeError(
            f"the cluster found no room for {wanted} in {PLACING_SECONDS // 60} minutes. "
            "Stop other jobs on it, or add a node."
        )


def _fit(bundles: Sequence[Resources], nodes: list[dict[str, float]]) -> bool:
    for bundle in bundles:
        roomy = (n for n in nodes if all(n.get(k, 0) >= v - 1e-6 for k, v in bundle.items()))
        if (node := next(roomy, None)) is None:
            return False
        node |= {name: node[name] - amount for name, amount in bundle.items()}
    return True


def _node_types() -> dict[str, Any]:
    """From the file that `ray up` leaves on the head. Ray has no call that tells them."""
    file = Path.home() / "ray_bootstrap_config.yaml"
    config = yaml.safe_load(file.read_bytes()) if file.is_file() else None
    return (config or {}).get("available_node_types", {})


def _may_grow() -> bool:
    status = get_cluster_status(ray.get_runtime_context().gcs_address)
    return bool(_node_types() or status.pending_launches or status.pending_nodes)


def _totals() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _idle() -> list[dict[str, float]]:
    """Resources by node, less the cores that other jobs hold. A full node is waited for."""
    idle = available_resources_per_node()
    return [
        node["Resources"] | ({"CPU": cpus} if cpus else {})
        for node in ray.nodes()
        if node["Alive"]
        for cpus in [idle.get(node["NodeID"], {}).get("CPU", 0) // 1]
    ]


def _survey(dtype: str, kind: str) -> tuple[Hardware, int]:
    gpus = int(kind == "GPU")
    surveying = survey_worker.options(num_gpus=gpus, num_cpus=1 - gpus).remote(dtype)
    waited = 0
    while not ray.wait([surveying], timeout=1)[0]:
        check_patience([{kind: 1}], waited := waited + 1)
    try:
        return ray.get(surveying)
    except RayError as error:
        raise SimuleeError(
            f"a worker could not start. Install simulee on every node. ({ending(error)})"
        ) from None
