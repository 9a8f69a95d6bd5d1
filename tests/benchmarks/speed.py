"""Every table of the speed page. Run on an idle machine: python tests/benchmarks/speed.py [PART...]

Each part is a script beside this one. Every figure is the best of a few runs, and a ratio compares
runs of one process.
"""

import subprocess
import sys
import time
from pathlib import Path

PARTS = {
    "experts": "expert_speed.py",
    "processes": "process_speed.py",
    "intervals": "rival_speed.py",
    "cores": "cores_speed.py",
    "clusters": "simulated_cluster.py",
    "commands": "command_speed.py",
}


def seconds(function, repeats=3):
    found = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        found.append(time.perf_counter() - start)
    return min(found)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        subprocess.run([sys.executable, Path(__file__).with_name(PARTS[part])], check=True)
