"""Plants one fault at a random point, and checks what soak says of it."""
import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from drivers import LAUNCH, READ, WRITE, fault, planted
from harness import wait_until

KINDS = {"segv": "crash", "abort": "crash", "kill": "crash", "hang": "hang", "error": "api_error",
         "flip": "wrong_result"}
SIGNALS = {"segv": "SIGSEGV", "abort": "SIGABRT", "kill": "SIGKILL"}


@dataclass
class Plant:
    action: str
    call: str
    iteration: int
    depth: int
    workload: str = "readback"
    nth_launch: int = 1

    @classmethod
    def at_random(cls, generator):
        action = generator.choice(sorted(KINDS))
        workload = generator.choice(["readback", "simulation"])
        calls = [READ, LAUNCH] + [WRITE] * (workload == "simulation")
        return cls(action, READ if action == "flip" else generator.choice(calls),
                   max(2, round(10 ** generator.uniform(0, 3.5))), generator.choice([1, 64]),
                   workload, generator.randint(1, 4))

    @property
    def nth_call(self):
        if self.call == LAUNCH and self.workload == "simulation":
            return 4 * (self.iteration - 1) + self.nth_launch
        return self.iteration


def processes_marked(mark):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            if mark.encode() in environment.read_bytes():
                found.append(environment.parent.name)
        except OSError:
            continue
    return found


def check(soak, plant, hang_timeout="1s"):
    """Runs it, and returns the finding."""
    mark = f"{os.getpid()}-{uuid.uuid4()}"
    faults = planted(fault(plant.action, plant.call, at=plant.nth_call), fault("fork", READ, at=1))
    patience = ["--hang-timeout", hang_timeout] if plant.action == "hang" else []
    result = soak("--backend", "opencl", "--workload", plant.workload, "--depth", plant.depth,
                  "--iters", plant.iteration + 200, *patience, env={**faults, "MARK": mark})
    finding = result.finding
    assert (finding["kind"], finding["iteration"], finding["call"]) == (
        KINDS[plant.action], plant.iteration, plant.call), (plant, finding)
    assert finding.get("signal") == SIGNALS.get(plant.action), (plant, finding)
    assert "caused_by" not in finding, (plant, finding)
    assert (result.folder / "report.html").stat().st_size > 0
    # On a busy machine, a driver's helper that has been sent SIGKILL takes a moment to go.
    wait_until(lambda: not processes_marked(mark), "its processes to end")
    return finding
