"""Whole processes, timed."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PPCHECK = str(Path(sys.executable).parent / "ppcheck")
# A small process starts the command, since a child's peak memory starts from that of its parent.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(command, repeats=1, **environment):
    """The median time and the largest peak memory of any one process."""
    inherited = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    runs = []
    for _ in range(repeats):
        arguments = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
        done = subprocess.run(arguments, env=inherited | environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        runs.append([float(word) for word in done.stdout.split()])
    return Timing(statistics.median(run[0] for run in runs), max(run[1] for run in runs) / 1024)


def first_and_cached(spec, out, repeats=3):
    """`ppcheck run` with no compiled model to hand, and then with it."""
    with tempfile.TemporaryDirectory() as cache:
        command = [PPCHECK, "run", spec, "--out", out]
        return timed(command, PPCHECK_CACHE=cache), timed(command, repeats, PPCHECK_CACHE=cache)
