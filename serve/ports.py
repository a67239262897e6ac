"""Serve gives each replica a gRPC port on every interface, and has no setting that moves it."""

import ray
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica


def keep_to_node() -> None:
    """Call it from a replica's constructor. Under a private Ray, the node is loopback."""
    here = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, here)
