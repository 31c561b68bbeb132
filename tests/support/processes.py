"""Real `wherenext` processes."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
from pydantic import SecretStr
from pydantic_core import to_json

from tests.support.programs import eventually, free_port, listening

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "wherenext.app.cli"]


def environment(settings, **overrides):
    """The variables that give a process these settings."""
    variables = {name: value for name, value in os.environ.items() if "WHERENEXT_" not in name}
    for name, value in (settings.model_dump(exclude_unset=True) | overrides).items():
        if isinstance(value, SecretStr):
            value = value.get_secret_value()
        text = to_json(value).decode() if isinstance(value, dict | list) else str(value)
        variables[f"WHERENEXT_{name.upper()}"] = "" if value is None else text
    return variables | {"PYTHONPATH": str(ROOT / "src")}


class Process:
    """A command in the background, whose output is in `log`."""

    def __init__(self, arguments, variables, log_path, **options):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *map(str, arguments)], env=variables, stdout=log, stderr=log, **options
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Asks it to stop, and returns its exit code."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()


class Server(Process):
    """`client` sends the admin key."""

    def __init__(self, arguments, variables, log_path, port=None, **options):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        key = variables.get("WHERENEXT_ADMIN_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        super().__init__([*arguments, "--port", self.port], variables, log_path, **options)

    def ready(self):
        eventually(lambda: self.process.poll() is not None or listening(self.port), 180)
        assert self.process.poll() is None, self.log
        assert self.client.get("/readyz").status_code == 200, self.log
        return self

    def kill(self):
        super().kill()
        self.client.close()


class Wherenext:
    """Runs commands with the test's settings. Keywords override single settings."""

    def __init__(self, settings, folder):
        self._settings = settings
        self._folder = folder
        self._started = []

    def run(self, *arguments, check=True, **overrides):
        result = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=environment(self._settings, **overrides),
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0 or not check, result.stderr
        return result

    def start(self, *arguments, kind=Process, options=None, **overrides):
        log = self._folder / f"{arguments[0]}-{len(self._started)}.log"
        variables = environment(self._settings, **overrides)
        self._started.append(kind(arguments, variables, log, **(options or {})))
        return self._started[-1]

    def serve(self, *arguments, **overrides):
        return self.start("serve", *arguments, kind=Server, **overrides).ready()

    def close(self):
        for process in self._started:
            process.kill()
