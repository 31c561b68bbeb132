import subprocess
import sys
from pathlib import Path


def test_the_losses_and_gradients_are_the_papers():
    """They import torch, which must not meet the faiss that other tests load here."""
    checks = Path(__file__).with_name("equations.py")
    command = [sys.executable, "-m", "pytest", "--noconftest", "--quiet", checks]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
