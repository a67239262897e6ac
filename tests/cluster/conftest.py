"""A real S3-compatible server, on loopback."""

import json
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.waiting import until


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """Yields its URI, with its address and keys in the environment."""
    from pyarrow import fs

    if not (weed := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on the PATH")
    folder, key = tmp_path_factory.mktemp("s3"), secrets.token_hex(16)
    user = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": key}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    names = [f"{s}.port{end}" for s in ("master", "volume", "filer", "s3") for end in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(
            weed,
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-s3.config=s3.json",
        ),
        *("-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    settings = {"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1"}
    settings |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": key}
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server,
    ):
        try:
            for name, value in (settings | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
                patch.setenv(name, value)
            until(lambda: socket.socket().connect_ex(("127.0.0.1", ports["s3.port"])) == 0)
            store = fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True)
            store.create_dir("tests")
            yield "s3://tests"
        finally:
            server.kill()
