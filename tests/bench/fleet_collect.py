#!/usr/bin/python3
"""Times `soak fleet collect` on 1,000 generated nodes, and opens the page in Chromium."""
import argparse
import copy
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import browser  # noqa: E402
from fleets import write_fleet  # noqa: E402

MOST_SECONDS, MOST_MB = 10, 200


def node_reports(model: dict[str, Any], count: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The model on every node, with other speeds, two drivers, and a leak on one node in fifty."""
    chance = random.Random(1)
    for index in range(count):
        report = copy.deepcopy(model)
        report["device"]["driver_version"] += "" if index % 4 else "-1"
        for run in report.get("workloads", [report]):
            if "iterations" in run:
                run["iterations"]["per_second"] *= chance.uniform(0.9, 1.1)
        if index % 50 == 7:
            report["findings"].append({
                "kind": "leak", "workload": "readback", "process": "worker", "metric": "heap",
                "unit": "bytes", "per_iteration": 700, "message": "The worker leaks 700 B"})
        yield f"gpu{index:04}", report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("soak", type=Path)
    parser.add_argument("model", type=Path, help="the report.json of a run or a suite")
    parser.add_argument("--nodes", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        model = json.loads(arguments.model.read_text())
        folder = write_fleet(Path(name) / "fleet", node_reports(model, arguments.nodes))
        began = time.monotonic()
        collect = subprocess.Popen([arguments.soak, "fleet", "collect", folder],
                                   stdout=subprocess.DEVNULL)
        usage = os.wait4(collect.pid, 0)[2]
        seconds, megabytes = time.monotonic() - began, usage.ru_maxrss / 1024
        print(f"collect: {seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
              f"{megabytes:.0f} MB")
        with browser.chromium() as chromium:
            began = time.monotonic()
            browser.open_page(chromium, folder / "report.html")
            rows = len(browser.select(chromium, "tr"))
            print(f"page: {(folder / 'report.html').stat().st_size // 1000} kB, {rows} rows, "
                  f"open in {time.monotonic() - began:.1f} s")
    return int(seconds > MOST_SECONDS or megabytes > MOST_MB or rows < min(arguments.nodes, 1000))


if __name__ == "__main__":
    sys.exit(main())
