"""`simulee serve` as a user runs it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import openai
import psutil

from tests.waiting import until

SIMULEE = str(Path(sys.executable).with_name("simulee"))


class Service:
    def __init__(self, folder, *options):
        self.folder, self.options = folder, list(map(str, options))

    def start(self, key=""):
        self.process = psutil.Popen(
            [SIMULEE, "serve", "--port", "0", *self.options],
            cwd=self.folder,
            env=os.environ | {"SIMULEE_API_KEY": key},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.printed = ""
        while "Key:" not in self.printed:
            line = self.process.stdout.readline()
            assert line, self.printed
            self.printed += line
        self.link, self.url = re.search(r"Page: ((\S+)/\S*)", self.printed).groups()
        self.key = key or self.printed.split()[-1]
        headers = {"Authorization": f"Bearer {self.key}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=120)
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key=self.key, max_retries=0)

    def stop(self):
        """Returns what else it printed."""
        self.process.terminate()
        return self.process.communicate(timeout=60)[0]

    @property
    def family(self):
        return self.process.children(recursive=True)

    def replica(self, name):
        (found,) = [p for p in self.family if f"simulee:{name}" in " ".join(p.cmdline())]
        return found

    def metric(self, name):
        lines = self.http.get("/metrics").text.splitlines()
        return next((float(x.split()[-1]) for x in lines if x.startswith(f"simulee_{name} ")), 0)

    def submit(self, bank, name=None, **fields):
        files = {"bank": (name or bank.name, bank.read_bytes())}
        return self.http.post("/v1/jobs", files=files, data=fields)

    def job_once(self, job, condition):
        def look():
            response = self.http.get(f"/v1/jobs/{job}")
            found = response.is_success and response.json()
            assert not found or found["status"] != "failed", found
            return found and condition(found) and found

        return until(look)
