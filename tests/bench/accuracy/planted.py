#!/usr/bin/env python3
"""Verdicts over real PoCL, with planted faults and without, beside the usual rules applied to the
worker's RssAnon. Prints the table of docs/method.md, and fails if a verdict or a rate is wrong.
SOAK_BUILD names the build folder."""
import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "e2e"))
from drivers import READ, fault, planted, pocl  # noqa: E402
from harness import BUILD, SOAK  # noqa: E402

RULES = ["least squares", "Mann-Kendall", "5% growth", "every window grows"]
LEAKS = [  # what is planted, the metrics that may show it, and the true rate
    ("24 B every 24 iterations", fault("leak", READ, amount=24, every=24), ["heap"], 1),
    ("8,200 B every 8,200", fault("leak", READ, amount=8200, every=8200), ["heap"], 1),
    ("104 B from 75,000 on", fault("leak", READ, amount=104, start=75000), ["heap"], 104),
    ("a mapped page every 100", fault("mmap", READ, amount=4096, every=100), ["rss_anon"], 40.96),
    ("a mapped page every 4,096", fault("mmap", READ, amount=4096, every=4096), ["rss_anon"], 1),
    ("a shared page every 100", fault("shm", READ, amount=4096, every=100), ["rss_shmem"], 40.96),
    ("a descriptor every 1,000", fault("fd", READ, every=1000), ["fds"], 0.001),
    ("a thread every 1,000", fault("thread", READ, every=1000), ["threads"], 0.001),
]
Report = dict[str, Any]


def run(environment: dict[str, Any], iterations: int) -> Report:
    variables = {name: str(value) for name, value in {**os.environ, **environment}.items()}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([SOAK, "--backend", "opencl", "--iters", str(iterations), "--json",
                               "--out", folder], env=variables, capture_output=True, check=False)
    report: Report = json.loads(done.stdout)
    return report


def rules_that_fire(report: Report) -> list[str]:
    points = next(reading["points"] for reading in report["readings"]
                  if (reading["process"], reading["metric"]) == ("worker", "rss_anon"))
    rows = "".join(f"{x},{y}\n" for x, y in zip(points["x"], points["y"]))
    return subprocess.run([BUILD / "tests/bench/accuracy/bench_accuracy", "rules"], input=rows,
                          text=True, capture_output=True, check=True).stdout.splitlines()


@contextlib.contextmanager
def busy_cores(count: int) -> Iterator[None]:
    hogs = [subprocess.Popen(["sha256sum", "/dev/zero"]) for _ in range(count)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def try_leaks() -> bool:
    all_right = True
    for name, plant, metrics, rate in LEAKS:
        report = run(planted(plant), 100_000)
        found = [(each.get("metric"), each.get("per_iteration", 0)) for each in report["findings"]]
        all_right &= len(found) == 1 and found[0][0] in metrics and \
            abs(found[0][1] / rate - 1) < 0.05
        verdict = "; ".join(f"`{metric}` {seen:.4g}, true {rate}" for metric, seen in found)
        fired = rules_that_fire(report)
        print_row(name, verdict or report["verdict"],
                  *("leak" if rule in fired else "missed" for rule in RULES))
    return all_right


def try_clean(runs: int, iterations: int, hogs: int) -> bool:
    with busy_cores(hogs):
        reports = [run(pocl(), iterations) for _ in range(runs)]
    verdicts = Counter(report["verdict"] for report in reports)
    alarms = Counter(rule for report in reports for rule in rules_that_fire(report))
    print_row(f"nothing, {runs} runs" + (", every core busy" if hogs else ""),
              ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()),
              *(f"{alarms[rule]} alarms" for rule in RULES))
    return verdicts["pass"] == runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clean-runs", type=int, default=50)
    parser.add_argument("--clean-iters", type=int, default=100_000)
    options = parser.parse_args()
    print_row("planted", "soak", *RULES)
    print_row(*["---"] * (2 + len(RULES)))
    results = [try_leaks()]
    for hogs in (0, len(os.sched_getaffinity(0))) if options.clean_runs else ():
        results.append(try_clean(options.clean_runs // 2, options.clean_iters, hogs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
