#!/usr/bin/env python3
"""What soak itself costs: a null iteration against a real one, and the supervisor's processor
time and memory over 1e9 null iterations."""
import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from speed import soak_rate


def status_mib(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--iters", default="1e9")
    arguments = parser.parse_args()
    soak = arguments.build / "soak"
    real = soak_rate(soak, 200_000, 1, ["--backend", "opencl"])

    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        run = subprocess.Popen([str(soak), "--backend", "null", "--iters", arguments.iters,
                                "--out", folder], stdout=subprocess.DEVNULL)
        resident, peak = [], 0.0
        # It stays a zombie until we wait for it, and a zombie's processor time is final.
        while rss := status_mib(run.pid, "VmRSS:"):
            resident.append(rss)
            peak = max(peak, status_mib(run.pid, "VmHWM:"))
            time.sleep(0.02)
        busy = int(Path(f"/proc/{run.pid}/schedstat").read_text().split()[0]) / 1e9
        seconds = time.monotonic() - began
        if run.wait() != 0:
            raise SystemExit("the null run did not pass")
        null = json.loads((Path(folder) / "report.json").read_text())["iterations"]["per_second"]

    print(f"A null iteration: {1e9 / null:.0f} ns, {real / null:.2%} of one on OpenCL "
          f"({1e6 / real:.1f} µs).")
    print(f"The supervisor: {busy / seconds:.2%} of a core over {seconds:.0f} s, reports included.")
    tenths = ", ".join(f"{resident[len(resident) * n // 10]:.1f}" for n in (1, 3, 5, 7, 9))
    print(f"Its RSS at 10, 30, 50, 70 and 90% of the run: {tenths} MiB; at most {peak:.1f} MiB.")


if __name__ == "__main__":
    main()
