"""A real Ray cluster of several nodes on this machine, with a job server."""

import logging
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import ray
from ray.cluster_utils import Cluster

from cluster.runtime import starting_in
from simulee.janitor import watched_folder
from tests.cluster.conftest import free_ports
from tests.waiting import until


def node():
    """Its agent takes jobs, and would otherwise share one port with every other Ray's."""
    agent = {"dashboard_agent_listen_port": free_ports(1)[0]}
    return {"node_ip_address": "127.0.0.1", "object_store_memory": 2**27, **agent}


class Nodes:
    """A head with no cores, and workers of one core and one logical GPU."""

    def __init__(self, folder):
        self.folder, (self.port,) = folder, free_ports(1)
        head = {"num_cpus": 0, "include_dashboard": True, "dashboard_port": self.port}
        quick = {"health_check_period_ms": 1000, "health_check_failure_threshold": 3}
        with starting_in(folder):
            self.cluster = Cluster(shutdown_at_exit=False)
            self.cluster.add_node(_system_config=quick, **head, **node())
        ray.init(self.cluster.address, logging_level=logging.ERROR, log_to_driver=False)

    def add(self):
        with starting_in(self.folder):
            self.cluster.add_node(num_cpus=1, num_gpus=1, **node())

    def actors(self, name):
        """The process and node of each that is alive."""
        found = ray._private.state.actors(actor_state_name="ALIVE").values()
        return [(a["Pid"], a["Address"]["NodeID"]) for a in found if a["ActorClassName"] == name]

    def submit(self, folder, *arguments):
        address = f"--address=http://127.0.0.1:{self.port}"
        command = [Path(sys.executable).with_name("ray"), "job", "submit", address]
        command += ["--working-dir", ".", "--", sys.executable, "-m", "cluster", *arguments]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(list(map(str, command)), cwd=folder, **output)

    def run(self, folder, *arguments):
        job = self.submit(folder, *arguments)
        output = job.communicate(timeout=400)[0]
        assert job.returncode == 0, output
        return output


@contextmanager
def started(workers):
    with watched_folder() as folder, patch.dict(os.environ, RAY_TMPDIR=str(folder)):
        nodes = Nodes(folder)
        try:
            for _ in range(workers):
                nodes.add()
            agent = "127.0.0.1", nodes.cluster.head_node._ray_params.dashboard_agent_listen_port
            until(lambda: socket.socket().connect_ex(agent) == 0)
            yield nodes
        finally:
            ray.shutdown()
            nodes.cluster.shutdown()
