"""Runs the command line as a user would."""

import os
import subprocess
import sys


def personfit(*arguments, cwd=None, packages=None):
    """`packages` is a folder of further installed packages."""
    environment = {**os.environ, "PYTHONPATH": str(packages or ""), "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", "personfit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=environment)


def pip_install(target, *projects):
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, *projects], check=True)
