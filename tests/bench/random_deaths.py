#!/usr/bin/python3
"""Plants faults at random points of a real driver. Each must be reported exactly, and leave no
process behind. Usage: random_deaths.py [COUNT [SEED]], with SOAK_BUILD set if it is not build/."""
import collections
import contextlib
import importlib
import io
import random
import sys
import tempfile
from pathlib import Path


def main(count: int = 200, seed: int = 1) -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
    harness = importlib.import_module("harness")
    faults = importlib.import_module("random_faults")
    generator = random.Random(seed)
    exact: collections.Counter[str] = collections.Counter()
    for _ in range(count):
        plant = faults.Plant.at_random(generator)
        try:
            with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
                faults.check(harness.Soak(Path(folder)), plant)
            exact[plant.action] += 1
        except AssertionError as failure:
            print(f"WRONG: {plant}: {str(failure)[:2000]}", flush=True)
    print(f"{sum(exact.values())} of {count} were exact and left no process: {dict(exact)}")
    return int(sum(exact.values()) != count)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
