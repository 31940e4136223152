#!/usr/bin/env python3
"""A plain C loop's rate under `soak watch` as a ratio to its own, beside a control of the loop
against itself; then the memory of soak and of the watched loop over many calls.

A shared machine's speed drifts by more than the cost of watching. With --turns the three runs of a
round are alive together and take turns, so that they see the same drift. soak stops and goes on
with its program. What it does by the clock it then does three times as often for each iteration."""
import argparse
import itertools
import json
import math
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from speed import interleave, plain_rate, ratio


def watched(soak: Path, folder: str, plain: Path, iterations: int, depth: int) -> list[str]:
    return [str(soak), "watch", "--out", folder, "--", str(plain), str(iterations), str(depth)]


def check_watched(folder: str) -> None:
    report = json.loads((Path(folder) / "report.json").read_text())
    if not report["iterations"]["completed"] or not report["capture"]["captured"]:
        raise SystemExit(f"The loop was not traced and captured: {report['notes']}")


def watched_rate(soak: Path, plain: Path, iterations: int, depth: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(watched(soak, folder, plain, iterations, depth),
                              capture_output=True, text=True)
        check_watched(folder)
    return float(done.stdout)


def rates_in_turns(commands: list[list[str]], turn: float) -> list[float]:
    """Each has an equal share of the time, also once others have ended."""
    groups = []
    try:
        for command in commands:
            groups.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True,
                                           stderr=subprocess.DEVNULL, start_new_session=True))
            os.killpg(groups[-1].pid, signal.SIGSTOP)
        began = time.monotonic()
        for number, group in enumerate(itertools.cycle(groups), 1):
            if all(each.poll() is not None for each in groups):
                break
            is_alive = group.poll() is None
            if is_alive:
                os.killpg(group.pid, signal.SIGCONT)
            time.sleep(max(0, began + number * turn - time.monotonic()))
            if is_alive:
                os.killpg(group.pid, signal.SIGSTOP)
    finally:
        for group in groups:
            if group.poll() is None:
                os.killpg(group.pid, signal.SIGKILL)
    return [float(group.communicate()[0]) * len(groups) for group in groups]


def round_in_turns(soak: Path, plain: Path, iterations: int, turn: float,
                   number: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        alone = [str(plain), str(iterations), "1"]
        commands = [alone, alone, watched(soak, folder, plain, iterations, 1)]
        first = number % len(commands)
        rates = rates_in_turns(commands[first:] + commands[:first], turn)
        check_watched(folder)
    return rates[-first:] + rates[:-first]


def print_memory(soak: Path, plain: Path, calls: int) -> None:
    resident = []
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(watched(soak, folder, plain, calls // 2, 64),
                              stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                resident.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4)
                time.sleep(0.25)
        report = json.loads((Path(folder) / "report.json").read_text())
    tenth = len(resident) // 10
    print(f"soak, KiB resident after 10% and 90% of {calls:,} calls:",
          resident[tenth], resident[-tenth - 1])
    for reading in report["readings"]:
        if reading["role"] == "judged" and reading["metric"] in ("heap", "rss_anon", "rss_shmem"):
            values = reading["points"]["y"]
            print(f"the watched loop, {reading['metric']}: {values[0]:,} to {values[-1]:,} bytes,",
                  reading["verdict"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--backend", default="opencl")
    parser.add_argument("--rounds", type=int, default=20, help="0 measures only memory")
    parser.add_argument("--seconds", type=float, default=3, help="of each run")
    parser.add_argument("--turns", type=float, metavar="SECONDS", help="the length of a turn")
    parser.add_argument("--calls", type=int, default=10**7, help="0 measures only speed")
    arguments = parser.parse_args()
    name = f"plain_{arguments.backend}"
    plain, soak = arguments.build / "tests/bench" / name / name, arguments.build / "soak"
    if arguments.rounds:
        iterations = int(plain_rate(plain, 20000, 1) * arguments.seconds)
        if arguments.turns:
            first, second, ours = map(list, zip(*(
                round_in_turns(soak, plain, iterations, arguments.turns, number)
                for number in range(arguments.rounds))))
        else:
            first, second, ours = interleave([lambda: plain_rate(plain, iterations, 1),
                                              lambda: plain_rate(plain, iterations, 1),
                                              lambda: watched_rate(soak, plain, iterations, 1)],
                                             arguments.rounds)
        both = [math.sqrt(a * b) for a, b in zip(first, second)]
        print(f"plain: {statistics.median(both):,.0f} a second; "
              f"watched / plain: {ratio(ours, both)}; control: {ratio(second, first)}", flush=True)
    if arguments.calls:
        print_memory(soak, plain, arguments.calls)


if __name__ == "__main__":
    main()
