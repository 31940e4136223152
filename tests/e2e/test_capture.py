"""From a watched program to a workload, and on to C for the vendor."""
import signal
import subprocess
from pathlib import Path

import pytest

from bundles import growth, operations, reproduce, run, unpack_and_build
from drivers import LAUNCH, READ, conda, fault, planted, pocl
from harness import FAULTS, require
from schema import assert_valid
from watched import captured

LOOPS = FAULTS / "captured_programs" / "captured_loops"
PYTHON = "/usr/bin/python3"


@pytest.mark.sanitize
def test_a_killed_program_leaves_its_loop_with_the_contents_that_its_kernel_needs(soak):
    watched = soak("watch", "--", LOOPS, "sound", 9000, env=planted(fault("kill", READ, at=5000)))
    setup, loop, _ = captured(watched)
    assert watched.finding["signal"] == signal.SIGKILL.name
    assert 'build program1 options="-D STEP=3"' in setup
    assert loop == ["write buffer1 from=captured1.bin async event=event1",
                    "launch kernel1 global=64 local=8 args=buffer1,buffer2,5,local:32 after=event1",
                    "read buffer1 size=4 offset=16",
                    "release event1"]
    assert_valid(watched.folder)
    workload = watched.folder / "captured" / "captured.soak"
    soak("--workload", workload, "--iters", 1000, env=pocl()).assert_passed()


@pytest.mark.sanitize
def test_what_cannot_be_captured_is_named(soak):
    watched = soak("watch", "--", LOOPS, "varied", 300, env=pocl())
    _, loop, omitted = captured(watched)
    assert [line.split()[0] for line in loop] == (
        "buffer subbuffer fill flush copy release release launch map unmap finish release".split())
    for sentence in ("clEnqueueBarrierWithWaitList is left out where it comes only now and then",
                     "clEnqueueNDRangeKernel: its values change",
                     "clEnqueueFillBuffer does not wait for an event from outside its iteration",
                     "clEnqueueCopyBuffer: the workload copies to the start",
                     "clEnqueueReadBuffer is left out: it failed"):
        assert sentence in omitted
        assert sentence in (watched.folder / "captured" / "captured.soak").read_text()
    assert "clFlush" not in omitted


def test_the_tracers_own_queries_are_not_captured(soak):
    program = FAULTS / "watched" / "watched_stages"
    _, loop, _ = captured(soak("watch", "--", program, "new-kernels", env=pocl()))
    assert sorted(line.split()[0] for line in loop) == ["extract", "launch", "read", "release"]


def test_a_loop_is_recorded_though_set_up_made_all_its_calls_before(soak):
    _, loop, _ = captured(soak("watch", "--", LOOPS, "after-uploads", 1800, env=pocl()))
    assert [line.split()[0] for line in loop] == ["write", "launch", "read", "release"]


def test_contents_that_set_up_maps_or_fills_are_kept(soak):
    watched = soak("watch", "--", LOOPS, "launching", 100, "mapped", env=pocl())
    key = (watched.folder / "captured/captured2.bin").read_bytes()
    assert list(memoryview(key).cast("I")) == [i * i + 1 for i in range(64)]
    setup, _, _ = captured(soak("watch", "--", LOOPS, "launching", 100, "filled", env=pocl()))
    assert "fill buffer1 value=9" in setup


def test_a_leak_of_the_program_is_not_sent_to_the_vendor(soak):
    watched = soak("watch", "--", LOOPS, "forgetful", 5000, env=pocl())
    _, loop, omitted = captured(watched)
    assert loop[-1] == "release event1"
    assert "does not release the event from clEnqueueWriteBuffer" in omitted
    assert "never released" in watched.stderr and "Capture:" not in watched.stderr
    assert "soak repro" not in watched.stderr and "--iters" not in watched.stderr
    refused = soak("repro", watched.folder, env=pocl())
    assert refused.status == 2 and "the program's own" in refused.stderr


def test_a_program_without_a_loop_says_so(soak):
    capture = soak("watch", "--", LOOPS, "sound", 1, env=pocl()).report["capture"]
    assert not capture["captured"] and "no steady loop" in capture["reason"]


def test_a_planted_leak_under_a_c_program_becomes_c(soak):
    env = planted(fault("leak", LAUNCH, amount=2048))
    made = reproduce(soak, env, "watch", "--", LOOPS, "sound", 3000)
    assert operations(made) == ["kernel", "launch"]
    assert "advance" not in (made.folder / "repro.c").read_text()
    program = unpack_and_build(made)
    failing = run(program, env)
    assert (failing.returncode, growth(failing)) == (1, pytest.approx(2048, rel=0.05))
    assert run(program, pocl()).returncode == 0


def test_a_program_from_a_binary_is_replayed(soak):
    watched = soak("watch", "--", LOOPS, "sound", 100, "binary", env=pocl())
    setup, loop, omitted = captured(watched)
    assert "program program1 kind=binary from=captured2.bin" in setup
    assert loop[1].startswith("launch") and "a binary runs on this driver alone" in omitted
    workload = watched.folder / "captured" / "captured.soak"
    emitted = soak("repro", "--emit", workload, "--iters", 10).folder
    subprocess.run(["make", "-s", "-C", emitted, "CFLAGS=-Werror -pedantic"], check=True)
    assert run(emitted / "repro", pocl()).returncode == 0
    soak("--workload", workload, "--iters", 1000, env=pocl()).assert_passed()


def test_a_real_leak_under_pyopencl_becomes_c(soak):
    require(subprocess.run([PYTHON, "-c", "import pyopencl"], capture_output=True).returncode == 0,
            "python3-pyopencl is not installed")
    script = Path(__file__).with_name("data") / "pyopencl_svm.py"
    made = reproduce(soak, conda("pocl-6.0"), "watch", "--", PYTHON, script, 5000)
    assert operations(made) == ["svm", "svm_free"]
    program = unpack_and_build(made)
    failing = run(program, conda("pocl-6.0"))
    assert failing.returncode == 1 and growth(failing) > 500
    assert run(program, conda("pocl-7.1")).returncode == 0
