"""`soak hunt`: sound workloads, and what it does with a fault. tests/bench/hunt.py measures it."""
import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import drivers
import mock_cuda
from harness import wait_until
from schema import assert_valid

OCLGRIND_SAMPLE = int(os.environ.get("OCLGRIND_SAMPLE", 25))


def hunt(soak, *options, wait=True, **mock):
    env = mock_cuda.environment(soak.folder, **mock)
    started = soak.start("hunt", "--backend", "cuda", "--seed", 1, *options, env=env)
    return started.finish() if wait else started


def generated(soak, backend, env, seed, count):
    folder = soak("hunt", "--backend", backend, "--list", "--seed", seed, "--workloads", count,
                  env=env).folder
    return {path: path.read_text() for path in sorted(folder.glob("*.soak"))}


def test_a_listing_gives_its_folder_and_seed_as_json(soak):
    result = soak("hunt", "--backend", "cuda", "--list", "--seed", 7, "--workloads", 2, "--json",
                  env=mock_cuda.environment(soak.folder))
    assert json.loads(result.stdout) == {"folder": str(result.folder), "seed": 7}


@pytest.mark.sanitize
def test_a_sound_driver_passes(soak):
    result = hunt(soak, "--workloads", 200)
    result.assert_passed()
    figures = assert_valid(result.folder)["hunt"]
    assert figures["workloads"] == 200 and figures["combinations"] > 5000


def test_a_seed_gives_the_same_workloads(soak):
    first, again, other = (list(generated(soak, "opencl", drivers.pocl(), seed, 30).values())
                           for seed in (5, 5, 6))
    assert len(first) == 30 and first == again and not set(first) & set(other)


def test_workloads_vary_what_a_fault_may_depend_on(soak):
    text = "".join(generated(soak, "opencl", drivers.pocl(), 1, 400).values())
    for part in ("out_of_order", "subbuffer", "offset=", "after=", "mode=error", "notify", "depth ",
                 "threads ", "overwrite", "expect=", "repeat"):
        assert part in text
    assert re.search(r"signal .*after=", text)


def test_oclgrind_has_no_complaint(soak):
    """It runs commands only in a thread that waits for them, and takes no locks."""
    env = {**drivers.oclgrind(), "OCLGRIND_DATA_RACES": 1}
    paths = [path for path, text in generated(soak, "opencl", env, 1, 2 * OCLGRIND_SAMPLE).items()
             if not re.search(r"user_event|^threads", text, re.M)][:OCLGRIND_SAMPLE]

    def trouble(path):
        result = soak("--workload", path, "--iters", 2, "--no-diagnosis", "--hang-timeout", "2s",
                      env=env, out=path.with_suffix(""))
        said = result.report.get("driver_output")
        return (result.status != 4 or said) and (path.name, result.report["summary"], said)

    with ThreadPoolExecutor(2) as pool:
        assert [each for each in pool.map(trouble, paths) if each] == []
    assert len(paths) == OCLGRIND_SAMPLE


def test_a_leak_is_shrunk_saved_and_then_known(soak, tmp_path):
    planting = {"fault": "cuMemsetD32Async:1:leak:200"}
    result = hunt(soak, "--workloads", 60, "--prometheus", "hunt.prom", **planting)
    leak = result.finding
    assert leak["sites"][0]["call"] == "cuMemsetD32Async"
    assert len(re.findall(r"^ ", open(leak["workload_file"]).read(), re.M)) == 2
    metrics = (tmp_path / "hunt.prom").read_text()
    assert re.search(r'^soak_findings{.*kind="leak".* 1$', metrics, re.M)
    assert soak.report(result.folder).finding == leak
    assert_valid(result.folder)

    env = mock_cuda.environment(tmp_path, **planting)
    assert soak("suite", result.folder / "faults", "--backend", "cuda", "--iters", 20000,
                env=env).finding["kind"] == "leak"
    made = soak("repro", result.folder, "--tries", 1,
                env={**env, "LIBRARY_PATH": mock_cuda.LIBRARY})
    assert made.status == 0
    sound = soak("suite", result.folder / "faults", "--backend", "cuda", "--iters", 20000,
                 env=mock_cuda.environment(tmp_path))
    assert soak("compare", sound.folder, result.folder).finding["change"] == "new"

    soak("report", result.folder, "--write-known", result.folder / "known.txt", out=False)
    again = hunt(soak, "--workloads", 60, "--known", result.folder / "known.txt", **planting)
    assert (again.status, len(again.report["known_findings"])) == (0, 1)
    assert again.report["hunt"]["avoided"] > 0


def test_a_wrong_result_is_found(soak):
    findings = hunt(soak, "--workloads", 40, fault="cuMemcpyDtoH:3:flip").report["findings"]
    assert "wrong_result" in [each["kind"] for each in findings]


def test_ctrl_c_keeps_what_was_found(soak):
    started = hunt(soak, "--duration", "1h", wait=False, fault="cuMemsetD32Async:1:leak:200")
    wait_until(lambda: list(started.folder.glob("leak-*/report.json")), "a fault")
    started.send_signal(signal.SIGINT)
    result = started.finish()
    assert result.finding["kind"] == "leak" and result.report["end"]["reason"] == "interrupted"


@pytest.mark.parametrize("mock, kind", [({"fault": "cuLaunchKernel:1:hang"}, "hang"),
                                        ({"bad_kernel": "count:1"}, "api_error")])
def test_a_gpu_is_left_alone_after_a_hang_or_an_xid(soak, mock, kind):
    result = hunt(soak, "--duration", "1h", "--hang-timeout", "1s", **mock)
    assert result.finding["kind"] in (kind, "device_fault")
    assert "--keep-going" in result.report["end"]["detail"]


@pytest.mark.parametrize("length", [("--duration", "1h"), ("--workloads", 20)])
def test_a_fault_of_the_device_that_every_worker_outlives_is_found(soak, length):
    assert hunt(soak, *length, MOCK_NVML_ECC_AFTER=2).finding["kind"] == "device_fault"


@pytest.mark.parametrize("amount", [16 << 10, 2 << 20])
def test_a_leak_of_device_memory_is_found(soak, amount):
    result = hunt(soak, "--workloads", 40, gpu_memory=80 << 30,
                  fault=f"cuMemsetD32Async:1:leak_device:{amount}")
    assert result.finding["metric"] == "device_memory"


def test_a_full_gpu_is_no_fault_of_its_driver(soak):
    result = hunt(soak, "--workloads", 300, gpu_memory=64 << 20)  # all of which a context takes
    assert result.status == 3 and "free" in result.report["summary"]


def test_a_hang_that_does_not_come_again_is_no_pass(soak):
    result = hunt(soak, "--workloads", 40, "--keep-going", "--hang-timeout", "1s",
                  fault="cuLaunchKernel:20:hang_once")
    assert result.status == 4 and list(result.folder.glob("unconfirmed/hang-*"))


def test_two_circumstances_at_once_are_found_on_pocl(soak):
    layer = drivers.FAULTS / "hunt_layer/libhunt_faults.so"
    env = {**drivers.pocl(), "OPENCL_LAYERS": layer, "HUNT_FAULTS": "fault-02"}

    def has_both(seed):
        """Soon, and in a workload without what crashes PoCL itself."""
        return any(re.search(r"migrate subbuffer.*mode=host", text)
                   and not re.search("mode=error|legacy|image|copy|threads", text)
                   for text in generated(soak, "opencl", env, seed, 12).values())

    seed = next(filter(has_both, range(1, 500)))
    result = soak("hunt", "--backend", "opencl", "--seed", seed, "--workloads", 12, env=env)
    crash = next(each for each in result.report["findings"] if "migrate" in each["workload"])
    assert len(re.findall(r"^ ", open(crash["workload_file"]).read(), re.M)) == 3


@pytest.mark.parametrize("name, driver", [("cl-failed-dependency", drivers.pocl),
                                          ("cl-callback-signals", drivers.rusticl)])
def test_the_catalogue_has_the_faults_that_need_a_combination(soak, name, driver):
    result = soak("--workload", name, "--iters", "1e6", "--no-diagnosis", "--hang-timeout", "1s",
                  env=driver())
    assert result.finding["kind"] in ("crash", "hang")


@pytest.mark.parametrize("text, refusal", [
    ("setup:\n  graph g:\n    allocate_async m size=4\n    release m\nloop:\n  graph_clone c of=g\n"
     "  release c\n", "does not clone"),
    ("setup:\n  allocate m size=4 kind=managed\nloop:\n  write_value m value=1\n", "managed")])
def test_what_a_correct_driver_may_refuse_is_refused(soak, tmp_path, text, refusal):
    (tmp_path / "mine.soak").write_text(f"soak 1\n{text}")
    result = soak("workloads", "mine.soak", out=False)
    assert result.status == 2 and refusal in result.stderr
