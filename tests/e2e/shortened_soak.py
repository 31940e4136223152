#!/usr/bin/python3
"""Stands for `soak` in the docs' commands: cuts hours to seconds, and logs each exit status."""
import os
import subprocess
import sys

SHORT = {"--duration": "3s", "--iters": "5000"}


def shortened(words):
    # A count gives the same verdict on any machine, so it ends whatever it can.
    counts = words[0].startswith("-") or words[0] == "suite" and "--preset" not in words
    short = {"--iters": SHORT["--iters"]} if counts else SHORT
    words = [short.get(before, word) for before, word in zip(["", *words], words)]
    if words[0] == "suite" and words[1].startswith("-") and "--preset" not in words:
        words.insert(1, "readback")
    if "--preset" in words:
        words += ["--set", "size=4K"]
    if counts and "--iters" not in words:
        words += ["--iters", SHORT["--iters"]]
    if words[0] == "burn" and "--duration" not in words:
        words += ["--duration", SHORT["--duration"]]
    if words[0] == "compare":
        words += ["--speed-tolerance", "100000"]  # other tests run meanwhile
    return words


status = subprocess.run([os.environ["REAL_SOAK"], *shortened(sys.argv[1:])]).returncode
with open(os.environ["STATUS_LOG"], "a") as log:
    print(status, file=log)
sys.exit(status)
