#!/usr/bin/env python3
"""A plain C loop's rate under `soak watch` as a ratio to its own, beside a control of the loop
against itself; then the memory of soak and of the watched loop over many calls."""
import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from speed import interleave, plain_rate, ratio


def watched(soak: Path, folder: str, plain: Path, iterations: int, depth: int) -> list[str]:
    return [str(soak), "watch", "--out", folder, "--", str(plain), str(iterations), str(depth)]


def watched_rate(soak: Path, plain: Path, iterations: int, depth: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(watched(soak, folder, plain, iterations, depth),
                              capture_output=True, text=True)
        if not json.loads((Path(folder) / "report.json").read_text())["iterations"]["completed"]:
            raise SystemExit(done.stderr)
    return float(done.stdout)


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
    parser.add_argument("--calls", type=int, default=10**7, help="0 measures only speed")
    arguments = parser.parse_args()
    name = f"plain_{arguments.backend}"
    plain, soak = arguments.build / "tests/bench" / name / name, arguments.build / "soak"
    if arguments.rounds:
        iterations = int(plain_rate(plain, 20000, 1) * arguments.seconds)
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
