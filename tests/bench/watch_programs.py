#!/usr/bin/env python3
"""Real GPU programs' rates under `soak watch` as ratios to their own, beside a control of each
against itself. One copy of each kind makes a group, whose members take turns and so see the same
drift. With --subscriber, further copies have that library as CUPTI's subscriber."""
import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from speed import ratio

PROGRAMS = Path(__file__).resolve().parents[1] / "faults/watched/gpu_programs.py"
FIRST_BURST_SECONDS = 1  # a watch that has waited for its group's turn begins with a burst


def take_turn(copy: subprocess.Popen, seconds: float) -> float:
    print(seconds, file=copy.stdin, flush=True)
    assert copy.stdout
    return float(copy.stdout.readline())


def start(command: list[str]) -> subprocess.Popen:
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL, text=True,
                            env={**os.environ, "OMP_NUM_THREADS": "1"})


def measure_group(group: dict[str, subprocess.Popen],
                  arguments: argparse.Namespace) -> dict[str, float]:
    """Only one group takes turns at a time. With longer waits a watch would see a slow loop, and
    trace all of it."""
    for label, copy in group.items():
        take_turn(copy, FIRST_BURST_SECONDS if label == "watched" else arguments.turn)
    rates = dict.fromkeys(group, 0.0)
    order = random.Random(1)
    for _ in range(arguments.rounds):
        for label in order.sample(list(group), len(group)):
            rates[label] += take_turn(group[label], arguments.turn) / arguments.rounds
    return rates


def measure(name: str, arguments: argparse.Namespace, folder: str) -> None:
    alone = [sys.executable, str(PROGRAMS), name, "turns"]
    groups = []
    for number in range(arguments.copies):
        watch = [str(arguments.build / "soak"), "watch", "--out", f"{folder}/{number}", "--"]
        prefixes = {"alone": [], "control": [], "watched": watch}
        for library in arguments.subscriber:
            prefixes[library.name] = ["env", f"CUDA_INJECTION64_PATH={library.resolve()}"]
        groups.append({label: start(prefix + alone) for label, prefix in prefixes.items()})
    copies = [copy for group in groups for copy in group.values()]
    for copy in copies:
        take_turn(copy, arguments.turn)
    with ThreadPoolExecutor(len(copies)) as pool:
        list(pool.map(lambda group: take_turn(group["watched"], arguments.warm_up), groups))
        measured = [measure_group(group, arguments) for group in groups]
        pool.map(subprocess.Popen.communicate, copies)
    rates = {label: [each[label] for each in measured] for label in prefixes}
    print(f"{name}, {statistics.mean(rates['alone']):,.0f} a second:",
          "; ".join(f"{label} {ratio(rates[label], rates['alone'])}" for label in list(rates)[1:]),
          flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["training", "kept-losses", "compiled", "jax"])
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--copies", type=int, default=6,
                        help="of each kind, since two processes differ by a few percent")
    parser.add_argument("--turn", type=float, default=0.1, metavar="SECONDS")
    parser.add_argument("--warm-up", type=float, default=30, metavar="SECONDS",
                        help="that a watch has run before it is measured, to reach its long pauses")
    parser.add_argument("--subscriber", type=Path, action="append", default=[])
    arguments = parser.parse_args()
    if arguments.copies < 2:
        parser.error("an interval needs at least two copies")
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, arguments, folder)


if __name__ == "__main__":
    main()
