"""The built-in workloads that OpenCL can run, and the calls in their loops. Run with the system's
Python, it rewrites the tables of docs/catalogue.md."""
import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path

from harness import SOAK, SOURCE

PAGE = SOURCE / "docs" / "catalogue.md"
MARK = "<!-- Everything below is written by tests/e2e/catalogue.py. -->\n"
SHOWN = 3


def names():
    """Needs no build, as tests are collected from it."""
    files = (SOURCE / "kernels" / "workloads").glob("*.soak")
    return sorted(file.stem for file in files if not file.stem.startswith("cu-"))


@functools.cache
def described():
    listing = json.loads(subprocess.check_output([SOAK, "workloads", "--json"]))
    return {entry["name"]: entry for entry in listing if entry["name"] in names()}


def emit(workload, folder, *options):
    subprocess.run([SOAK, "repro", "--emit", workload, "--backend", "opencl", "--out", folder,
                    *map(str, options)], check=True, stdout=subprocess.DEVNULL)
    return Path(folder) / "repro.c"


@functools.cache
def loop_calls(name):
    """The calls in the loops of the emitted C, which a test holds against the backend's."""
    with tempfile.TemporaryDirectory() as folder:
        text = emit(name, folder).read_text()
    loops = re.findall(r"^( +)for \(iteration = (.*?)^\1}", text, re.S | re.M)
    assert loops, text
    return [call for _, body in loops for call in re.findall(r"\b(cl[A-Z]\w+)\(", body)]


def subjects(name):
    """The calls that a workload says it is about."""
    return re.findall(r"\bcl[A-Z]\w+", described()[name]["about"])


def covering(call):
    """The workloads that are about a call, or else the simplest that make it."""
    users = sorted((name for name in names() if call in loop_calls(name)),
                   key=lambda name: len(loop_calls(name)))
    shown = [name for name in users if call in subjects(name)] or users[:SHOWN]
    more = f" and {len(users) - len(shown)} more" if len(users) > len(shown) else ""
    return ", ".join(f"`{name}`" for name in shown) + more


def tables():
    lines = ["", "## Workloads", "", "| workload | each iteration | tags |", "| --- | --- | --- |"]
    for name in sorted(names(), key=lambda name: name.startswith("cl-")):
        lines.append("| `{name}` | {about} | {tags} |".format(**described()[name]))
    lines += ["", "## Calls", "", "| call | in the loop of |", "| --- | --- |"]
    for call in sorted({call for name in names() for call in loop_calls(name)}):
        lines.append(f"| `{call}` | {covering(call)} |")
    return "\n".join(lines) + "\n"


def current_page():
    return PAGE.read_text().partition(MARK)[0] + MARK + tables()


if __name__ == "__main__":
    PAGE.write_text(current_page())
