"""Installs wherenext into .venv, and runs it. Needs only Python 3.11 to 3.14.

    python3 run.py demo [OPTIONS]    install, then run the demo
    python3 run.py test [OPTIONS]    install what the tests need, then run them
    python3 run.py install           install only; the command is then .venv/bin/wherenext
    python3 run.py torch             only make .venv, with torch in it

torch is the CPU build, a small part of the CUDA build's size, if PyTorch's index can be reached.
For a mirror of that or a CUDA build, set TORCH_INDEX_URL to its index before the first run.
"""

import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
TORCH = "torch==2.13.0"
OTHER_TORCH = "torch>=2.6"  # where that release has no wheel
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def main(command: str = "", *options: str) -> None:
    if command not in ("demo", "test", "install", "torch"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11) or os.name != "posix":
        sys.exit("wherenext needs Python 3.11 or later, on Linux or macOS (on Windows, use WSL).")
    if sys.platform == "darwin" and not is_supported_mac():
        sys.exit(
            "On a Mac, torch and faiss need Apple silicon, macOS 14 or later and an arm64 Python. "
            "On other Macs, use `docker compose up`."
        )
    make_environment()
    install_torch()
    if command != "torch":
        install_project(with_tests=command == "test")
    if command == "demo":
        os.execv(PYTHON, [PYTHON, VENV / "bin" / "wherenext", "demo", *options])
    if command == "test":
        os.chdir(ROOT)
        os.execv(PYTHON, [PYTHON, "-m", "pytest", *options])


def is_supported_mac() -> bool:
    # Darwin 23 is macOS 14. Some Pythons misreport the version of macOS itself.
    return platform.machine() == "arm64" and int(platform.release().split(".")[0]) >= 23


def make_environment() -> None:
    if not (VENV / "bin" / "pip").exists() and subprocess.call(
        [sys.executable, "-m", "venv", VENV]
    ):
        sys.exit("Could not make .venv. On Debian or Ubuntu, install python3-venv first.")


def install_torch() -> None:
    """Comes first, since the project's own install would take the CUDA build from PyPI."""
    if any(VENV.glob("lib/*/site-packages/torch-*.dist-info")):
        return
    print("Installing torch...", flush=True)
    if index := os.environ.get("TORCH_INDEX_URL"):
        if not torch_from("--index-url", index):
            fail(f"{OTHER_TORCH} from TORCH_INDEX_URL")
        return
    if sys.platform != "darwin":
        # A wheel that pip already has, through find-links, saves the download.
        if pip("--no-deps", "--no-index", f"{TORCH}+cpu", silent=True):
            return
        if torch_from("--index-url", CPU_INDEX, silent=True):
            return
        print(
            f"No torch came from {CPU_INDEX}, so trying pip's own index. Its build needs no GPU "
            "either, but brings several GB of CUDA libraries.",
            flush=True,
        )
    if not torch_from():
        fail(OTHER_TORCH)


def torch_from(*source: str, silent: bool = False) -> bool:
    """Installs the tested release, or else the newest that has a wheel for this system."""
    options = ("--no-deps", "--only-binary=torch", *source)
    return pip(*options, TORCH, silent=True) or pip(*options, OTHER_TORCH, silent=silent)


def install_project(*, with_tests: bool) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    done = f"installed-{digest}{'-test' if with_tests else ''}"
    if any(VENV.glob(f"{done}*")):
        return
    print("Installing wherenext and its libraries...", flush=True)
    for earlier in VENV.glob("installed-*"):
        earlier.unlink()
    # An older wheel is better than a newer release that would have to be compiled.
    if not pip("--prefer-binary", "--editable", f"{ROOT}{'[test]' if with_tests else ''}"):
        fail("wherenext")
    (VENV / done).touch()


def fail(what: str) -> None:
    message = f"Could not install {what}. pip's message above says why."
    if sys.version_info >= (3, 15):
        message += " This Python may be too new for it: delete .venv, and use 3.11 to 3.14."
    sys.exit(message)


def pip(*arguments: str, silent: bool = False) -> bool:
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    return subprocess.run([*command, *arguments], capture_output=silent).returncode == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
