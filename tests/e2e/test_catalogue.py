"""The catalogue is complete, correct by Oclgrind's checks, and the same when emitted as C."""
import os
import re
import subprocess
from pathlib import Path

import pytest

import catalogue
import drivers
from drivers import oclgrind
from harness import FAULTS, SOURCE, require

HEADER = Path("/usr/include/CL/cl.h")
NEWER_THAN_1_2 = re.compile(r"SVM|Pipe|WithProperties|WithIL|Clone|ExecInfo|DefaultDevice|"
                            r"Specialization|ProgramReleaseCallback|ContextDestructor")
BLOCKING = re.compile(r"clEnqueue((Read|Write)\w+ #\d+|SVMMemcpy) #\d+ 1 ")
NAMED_LOOP = re.compile(r"^loop \w", re.M)


def intel():
    return drivers.conda("intel")


# These two kill or hang most drivers.
SURVIVORS = {"cl-callback-signals": [intel], "cl-failed-dependency": [oclgrind]}


def traced(driver, file):
    layer = FAULTS / "trace_layer" / "libtrace_layer.so"
    require(layer.exists(), "the OpenCL headers are too old for layers")
    return {**driver(), "OPENCL_TRACE": file, "OPENCL_LAYERS": layer}


def run_on_first_able(soak, workload, options, candidates):
    """Gives the driver that could run the workload, the run, and the calls that it made."""
    for driver in candidates:
        trace = soak.folder / f"{driver.__name__}.trace"
        result = soak("--backend", "opencl", "--workload", workload, *options,
                      env=traced(driver, trace))
        if result.status != 3:
            result.assert_too_short()
            return driver, result, trace.read_text().splitlines()
        assert re.search("needs OpenCL|does not offer", result.stderr), result
        assert not trace.exists(), "a refused workload must not reach the driver"
    pytest.fail(f"no driver runs {workload}")


def calls_of_emitted(soak, workload, options, driver):
    source = catalogue.emit(workload, soak.folder / "emitted", *options)
    program, trace = source.with_suffix(""), soak.folder / "emitted.trace"
    subprocess.run(["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-pthread",
                    "-o", program, source, "-lOpenCL"], check=True)
    variables = {name: str(value) for name, value in traced(driver, trace).items()}
    ran = subprocess.run([program], env={**os.environ, **variables}, check=True, timeout=120,
                         stderr=subprocess.PIPE, text=True)
    return trace.read_text().splitlines(), ran.stderr


def without_extra_drains(calls):
    """Checkpoints drain queues that are empty already, which an emitted program need not do."""
    kept, idle = [], set()
    for call in calls:
        name, _, rest = call.partition(" ")
        queue = rest.partition(" ")[0]
        if name in ("clFinish", "clFlush") and queue in idle:
            continue
        if name == "clFinish" or BLOCKING.match(call):
            idle.add(queue)
        elif name.startswith("clEnqueue"):
            idle.discard(queue)
        kept.append(call)
    return kept


def compare(soak, workload, options, candidates):
    driver, result, backend = run_on_first_able(soak, workload, options, candidates)
    emitted, complaints = calls_of_emitted(soak, workload, options, driver)
    assert any(call.startswith("clReleaseContext") for call in backend)
    assert result.report["iterations"]["completed"] == options[1]
    text = result.report["workload"]["text"]
    if " pinned" in text:  # the harness rounds its own host memory up
        backend = [re.sub(r"\b4160\b", "4096", call) for call in backend]
    if NAMED_LOOP.search(text):  # threads interleave as they like
        backend, emitted = ({re.sub(r"#\d+", "#", call) for call in calls}
                            for calls in (backend, emitted))
        assert emitted == backend
    else:
        assert without_extra_drains(emitted) == without_extra_drains(backend)
    return driver, backend, complaints


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.sanitize] * (
    name in ("cl-image-map", "cl-build-binary", "cl-buffer-host-pointer")))
    for name in catalogue.names()])
def test_workload_is_correct_and_emitted_alike(soak, name):
    tags = catalogue.described()[name]["tags"].split()
    options = ["--iters", 2] + ["--set", "size=64"] * bool({"large", "load"} & set(tags))
    # Oclgrind keeps its commands in maps without a lock, so threads crash it now and then.
    text = (SOURCE / f"kernels/workloads/{name}.soak").read_text()
    candidates = [oclgrind] * (not NAMED_LOOP.search(text)) + [drivers.pocl, intel]
    candidates = SURVIVORS.get(name, candidates)
    driver, calls, complaints = compare(soak, name, options, candidates)
    if driver is oclgrind:
        assert not NEWER_THAN_1_2.search(" ".join(calls))
        assert "error" in tags or complaints == ""


def test_rare_operands_are_emitted_alike_at_depth(soak):
    workload = SOURCE / "tests" / "e2e" / "data" / "rare-operands.soak"
    compare(soak, workload, ["--iters", 4, "--depth", 2], [drivers.pocl])


def test_oclgrind_would_notice_a_mistake(soak):
    _, complaints = calls_of_emitted(soak, "cl-refused-read", ["--iters", 1], oclgrind)
    assert "CL_INVALID_VALUE" in complaints


def test_every_core_call_is_in_a_loop():
    require(HEADER.exists(), "the OpenCL headers are not installed")
    declared = set(re.findall(r"^(cl[A-Z]\w+)\(", HEADER.read_text(), re.M))
    # Queries create nothing, and the other two were withdrawn before OpenCL 1.2.
    wanted = {call for call in declared if not call.startswith("clGet")}
    wanted -= {"clSetCommandQueueProperty", "clUnloadCompiler"}
    assert len(wanted) > 80
    assert wanted <= {call for name in catalogue.names() for call in catalogue.loop_calls(name)}


def test_each_workload_makes_its_call_once():
    for name, entry in catalogue.described().items():
        assert entry["about"] and entry["tags"]
        assert name.startswith("cl-") == ("opencl" in entry["tags"].split())
        for call in catalogue.subjects(name):
            assert catalogue.loop_calls(name).count(call) == 1, (name, call)


def test_the_page_is_current():
    assert catalogue.PAGE.read_text() == catalogue.current_page(), "run tests/e2e/catalogue.py"


def test_the_spirv_module_is_current(tmp_path):
    require(Path("/usr/bin/spirv-as").exists(), "spirv-tools is not installed")
    subprocess.run(["spirv-as", "--target-env", "spv1.0", SOURCE / "kernels" / "stamp.spvasm",
                    "-o", tmp_path / "stamp.spv"], check=True)
    assert (tmp_path / "stamp.spv").read_bytes() == (SOURCE / "kernels" / "stamp.spv").read_bytes()
