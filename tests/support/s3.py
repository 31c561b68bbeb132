"""A real S3 server: SeaweedFS, on loopback, with its telemetry off."""

import os
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.programs import eventually, free_port, listening, require


@contextmanager
def s3_server(folder):
    """Yields the variables that reach it. It has the bucket `models`."""
    weed = require("weed")
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    variables = {
        "AWS_ACCESS_KEY_ID": "tests",
        "AWS_SECRET_ACCESS_KEY": "secret-of-the-tests",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
    }
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3"]
    options += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-master.peers=none"]
    options += [f"-{name}={port}" for name, port in ports.items()]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [weed, "server", f"-dir={folder}", *options],
            env={"PATH": os.environ["PATH"], **variables},
            cwd=folder,
            stdout=log,
            stderr=log,
        )
    try:
        eventually(lambda: listening(ports["s3.port"]))
        bucket = f"http://127.0.0.1:{ports['filer.port']}/buckets/models/"
        httpx.post(bucket, trust_env=False).raise_for_status()
        yield variables
    finally:
        process.kill()
        process.wait()
