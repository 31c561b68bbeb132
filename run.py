"""Installs wherenext into .venv, and runs it. Needs only Python 3.11 or later.

    python3 run.py demo [OPTIONS]    install, then run the demo
    python3 run.py test [OPTIONS]    install what the tests need, then run them
    python3 run.py install           install only; the command is then .venv/bin/wherenext
    python3 run.py torch             only make .venv, with torch in it

torch is the CPU build, a small part of the CUDA build's size. For a mirror or a CUDA build,
set TORCH_INDEX_URL to another package index before the first run.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
TORCH = "torch==2.13.0"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def main(command: str = "", *options: str) -> None:
    if command not in ("demo", "test", "install", "torch"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11) or os.name != "posix":
        sys.exit("wherenext needs Python 3.11 or later, on Linux or macOS (on Windows, use WSL).")
    make_environment()
    install_torch()
    if command != "torch":
        install_project("[test]" if command == "test" else "")
    if command == "demo":
        os.execv(PYTHON, [PYTHON, VENV / "bin" / "wherenext", "demo", *options])
    if command == "test":
        os.chdir(ROOT)
        os.execv(PYTHON, [PYTHON, "-m", "pytest", *options])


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
        installed = pip("--no-deps", "--index-url", index, TORCH)
    elif sys.platform == "darwin":
        installed = pip("--no-deps", TORCH)
    else:
        # A wheel that pip already has, through find-links, saves the download.
        installed = pip("--no-deps", "--no-index", f"{TORCH}+cpu", silent=True)
        installed = installed or pip("--no-deps", "--index-url", CPU_INDEX, f"{TORCH}+cpu")
    if not installed:
        sys.exit("Could not install torch. Set TORCH_INDEX_URL to an index that has it.")


def install_project(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode())
    done = VENV / f"installed-{wanted.hexdigest()[:16]}"
    if not done.exists():
        print("Installing wherenext and its libraries...", flush=True)
        if not pip("--editable", f"{ROOT}{extras}"):
            sys.exit("Could not install wherenext. pip's message above says why.")
        done.touch()


def pip(*arguments: str, silent: bool = False) -> bool:
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    return subprocess.run([*command, *arguments], capture_output=silent).returncode == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
