#!/usr/bin/env python3
"""soak's rate as a ratio to a plain C loop's, beside a control of that loop against itself.

Each round runs the plain loop twice and soak once, in an order that rotates. The ratios are
geometric means over the rounds, with 95% intervals. What follows `--` goes to soak.
"""
import argparse
import json
import math
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Callable


def plain_rate(program: Path, iterations: int, depth: int) -> float:
    return float(subprocess.check_output([str(program), str(iterations), str(depth)]).split()[-1])


def soak_rate(soak: Path, iterations: int, depth: int, options: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([str(soak), "--iters", str(iterations), "--depth", str(depth),
                               "--json", "--out", folder, *options], capture_output=True, text=True)
    completed = json.loads(done.stdout or "{}").get("iterations", {})
    if completed.get("completed") != iterations:
        raise SystemExit(done.stderr)
    return float(completed["per_second"])


def ratio(rates: list[float], baselines: list[float]) -> str:
    logs = [math.log(rate / baseline) for rate, baseline in zip(rates, baselines)]
    # The usual series for Student's t, which is within 2% from five rounds on.
    freedom = len(logs) - 1
    t = 1.96 + 2.37 / freedom + 2.82 / freedom**2
    mean, margin = statistics.fmean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{math.exp(mean):.3f} ({math.exp(mean - margin):.3f} to {math.exp(mean + margin):.3f})"


def interleave(runners: list[Callable[[], float]], rounds: int) -> list[list[float]]:
    rates: list[list[float]] = [[] for _ in runners]
    for number in range(rounds):
        for place in range(len(runners)):
            which = (number + place) % len(runners)
            rates[which].append(runners[which]())
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--backend", default="opencl")
    parser.add_argument("--depths", type=int, nargs="+", default=[1, 64])
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=3, help="of each run")
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_args()
    name = f"plain_{arguments.backend}"
    plain, soak = arguments.build / "tests/bench" / name / name, arguments.build / "soak"
    options = ["--backend", arguments.backend, *arguments.options]

    print("| depth | plain loop, a second | soak / plain | control: plain / plain |")
    print("| --- | --- | --- | --- |")
    for depth in arguments.depths:
        iterations = int(plain_rate(plain, 300 * 64, depth) * arguments.seconds) // depth * depth
        first, second, ours = interleave([lambda: plain_rate(plain, iterations, depth),
                                          lambda: plain_rate(plain, iterations, depth),
                                          lambda: soak_rate(soak, iterations, depth, options)],
                                         arguments.rounds)
        both = [math.sqrt(a * b) for a, b in zip(first, second)]
        print(f"| {depth} | {statistics.median(both):,.0f} | {ratio(ours, both)} "
              f"| {ratio(second, first)} |", flush=True)


if __name__ == "__main__":
    main()
