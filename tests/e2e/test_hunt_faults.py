"""The faults that measure `soak hunt` are set off by their minimal workloads."""
import pytest

import drivers
from harness import FAULTS, SOURCE, require, wait_until

MINIMAL = SOURCE / "tests" / "faults" / "hunt_layer" / "minimal"
NAMES = [f"fault-{number:02}" for number in range(1, 21)]
HANG = "fault-13"


def start(soak, name, switched_on):
    """Gives the run of a fault's minimal workload, and the file of the faults that fire."""
    layer = FAULTS / "hunt_layer" / "libhunt_faults.so"
    require(layer.exists(), "the OpenCL headers are too old for layers")
    fired = soak.folder / "fired"
    env = {**drivers.pocl(), "OPENCL_LAYERS": layer, "HUNT_FAULTS": switched_on,
           "HUNT_FAULTS_FIRED": fired}
    return soak.start("--backend", "opencl", "--workload", MINIMAL / f"{name}.soak", "--iters", 3,
                      env=env), fired


@pytest.mark.parametrize("name", NAMES)
def test_a_minimal_workload_fires_its_fault_and_no_other(soak, name):
    run, fired = start(soak, name, "all")
    if name == HANG:
        wait_until(lambda: fired.exists() and fired.read_text(), "the fault to fire")
    else:
        run.finish()
    # After a death, soak runs the workload again in new processes.
    assert set(fired.read_text().split()) == {name}


def test_a_process_notes_a_fault_once(soak):
    run, fired = start(soak, NAMES[0], NAMES[0])
    run.finish()
    assert fired.read_text() == f"{NAMES[0]}\n"


def test_only_the_named_faults_are_on(soak):
    run, fired = start(soak, HANG, ",".join(name for name in NAMES if name != HANG))
    run.finish().assert_too_short()
    assert not fired.exists()
