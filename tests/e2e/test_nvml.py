"""The NVML monitor, on the mock libcuda and the mock NVML."""
import signal
import subprocess
import threading

import pytest

import mock_cuda
from harness import FAULTS, wait_until
from processes import journal_text

MIB = 2**20
ENDLESS = "--iters", "1e15"
LAUNCH = "cuLaunchKernel"
LEAK = f"{LAUNCH}:1:leak_device:512"


class Neighbour(subprocess.Popen):
    """Another user of the mock GPU."""

    def __init__(self, folder):
        super().__init__([FAULTS / "mock_nvml/mock_neighbour"], env=mock_cuda.environment(folder),
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def do(self, action, number):
        print(action, number, file=self.stdin, flush=True)
        assert self.stdout.readline() == "done\n"


@pytest.fixture
def neighbour(tmp_path):
    with Neighbour(tmp_path) as process:
        yield process


@pytest.fixture
def start(soak, tmp_path):
    def start_run(*arguments, **settings):
        arguments = arguments or ("--iters", 100000)
        return soak.start("--backend", "cuda", *arguments,
                          env=mock_cuda.environment(tmp_path, **settings))
    return start_run


def readings(report, metric):
    return [reading for reading in report["readings"] if reading["metric"] == metric]


def values(report, metric):
    [reading] = readings(report, metric)
    return set(reading["points"]["y"])


def reasons(report):
    return " ".join(monitor.get("reason", "") for monitor in report["monitors"])


def await_loop(run):
    wait_until(lambda: '"memory_used"' in journal_text(run), "the loop")


def after_xids(run, neighbour, *xids):
    """Ends an endless run once it has heard of these."""
    await_loop(run)
    for xid in xids:
        neighbour.do("xid", xid)
    wait_until(lambda: journal_text(run).count('"device_events"') >= len(xids), "the Xids")
    run.send_signal(signal.SIGINT)
    return run.finish()


def beside_growth(run, neighbour):
    """Finishes the run while the neighbour takes ever more memory."""
    done = threading.Event()

    def grow():
        size = 0
        while not done.wait(0.005):
            neighbour.do("hold", size := size + 2 * MIB)
    thread = threading.Thread(target=grow)
    thread.start()
    try:
        return run.finish()
    finally:
        done.set()
        thread.join()


@pytest.mark.sanitize
def test_a_clean_run_has_the_readings_of_its_own_device(start):
    run = start("--duration", "1s", gpu_count=3, CUDA_VISIBLE_DEVICES="2", MOCK_NVML_THROTTLE=0x25)
    report = run.finish().report
    assert report["findings"] == []
    [memory] = readings(report, "device_memory")
    assert (memory["process"], memory["role"], memory["step"]) == ("worker", "judged", 2 * MIB)
    assert values(report, "temperature") == {42}
    assert values(report, "power") == {75.5}
    assert values(report, "clock") == {1980e6}
    assert values(report, "other_processes") == {0}
    assert values(report, "throttled") == {1}
    assert readings(report, "throttled")[0]["reasons"] == ["power cap", "temperature"]
    assert report["device_memory_unreturned"] == {"0": 0}


@pytest.mark.parametrize("settings", [{}, {"gpu_mig": 1}, {"MOCK_NVML_PID_OFFSET": 10**7},
                                      {"MOCK_NVML_PROCESS_BYTES": 32}, {"old": True}])
def test_a_leak_on_the_device_is_found_beside_a_neighbour(start, neighbour, settings):
    neighbour.do("hold", 100 * MIB)
    leak = start(fault=LEAK, **settings).finish().finding
    assert (leak["process"], leak["metric"]) == ("worker", "device_memory")
    assert leak["per_iteration"] == pytest.approx(512, rel=0.05)
    assert leak["limit"]["value"] == (16 * 1024 - 100) * MIB


def test_workers_are_told_apart_under_the_hosts_pids(start):
    result = start("--iters", 100000, "--procs", 2, MOCK_NVML_PID_OFFSET=10**7).finish()
    assert {each["worker"] for each in readings(result.assert_passed(), "device_memory")} == {0, 1}


@pytest.mark.parametrize("where", ["here", "in a container", "hidden"])
def test_a_growing_neighbour_is_no_finding(start, neighbour, where):
    settings = {"here": {}, "in a container": {"MOCK_NVML_PID_OFFSET": 10**7},
                "hidden": {"MOCK_NVML_HIDE_PID": neighbour.pid}}[where]
    neighbour.do("hold", 2 * MIB)
    report = beside_growth(start("--duration", "1s", **settings), neighbour).assert_passed()
    assert len(values(report, "device_memory")) == 1
    assert len(values(report, "memory_used")) > 10


def test_memory_that_cannot_be_told_apart_is_not_judged(start):
    report = start(fault=LEAK, MOCK_NVML_HIDE_PID=1).finish().report
    assert (report["findings"], readings(report, "device_memory")) == ([], [])
    assert "not judged" in reasons(report)


def test_memory_that_does_not_come_back_is_a_leak(start):
    leak = start(fault=f"cuDevicePrimaryCtxRelease:1:orphan:{64 * MIB}").finish().finding
    assert (leak["process"], leak["metric"]) == ("device", "device_memory")
    assert leak["unreturned_bytes"] == 64 * MIB


def test_a_stuck_nvml_does_not_stop_the_run(start):
    report = start("--duration", "3s", MOCK_NVML_STICK_AFTER=20).finish().report
    assert (report["end"]["reason"], report["findings"]) == ("done", [])
    assert len(readings(report, "heap")[0]["points"]["x"]) > 30
    assert "did not answer" in reasons(report)


def test_without_nvml_the_run_says_so(start):
    assert "Driver Not Loaded" in reasons(start(MOCK_NVML_NO_DRIVER=1).finish().assert_passed())


@pytest.mark.sanitize
def test_our_xid_joins_the_death(start):
    death = start(bad_kernel="count:500").finish().finding
    assert (death["kind"], death["xid"]) == ("api_error", 31)


def test_a_neighbours_xids_and_those_to_ignore_are_notes(start, neighbour):
    xids = 31, 32, 40, 71, 130, 44, 93, 121, 137
    report = after_xids(start(*ENDLESS), neighbour, *xids).report
    assert (report["findings"], report["end"]["reason"]) == ([], "interrupted")
    notes = " ".join(report["notes"])
    assert [xid for xid in xids if f"Xid {xid} " not in notes] == []


@pytest.mark.parametrize("xid, words", [(109, "Xid 109"), (79, "unavailable"), (250, "Xid 250")])
def test_what_needs_a_reset_fails(start, neighbour, xid, words):
    result = after_xids(start(*ENDLESS), neighbour, xid)
    assert result.finding["kind"] == "device_fault" and words in result.stdout


def test_the_limits_of_events_under_mig_are_told(start):
    assert "without privileges" in " ".join(start(gpu_mig=1).finish().report["notes"])


def test_one_fault_of_the_hardware_is_one_finding(start, neighbour):
    fault = after_xids(start(*ENDLESS, MOCK_NVML_ECC_AFTER=2), neighbour, 48, 63, 95, 45).finding
    assert (fault["kind"], fault["xid"]) == ("device_fault", 48)


def test_a_new_uncorrectable_error_is_a_finding(start):
    fault = start(MOCK_NVML_ECC_AFTER=1).finish().finding
    assert fault["kind"] == "device_fault" and "ECC" in fault["error"]


def test_a_busy_device_is_explained(start, neighbour):
    neighbour.do("hold", 100 * MIB)
    result = start(gpu_mode="exclusive").finish()
    assert result.status == 3
    assert "EXCLUSIVE_PROCESS" in result.report["end"]["detail"]
    assert f"pid {neighbour.pid}" in result.report["end"]["detail"]


def test_a_failed_allocation_is_explained(start, neighbour, tmp_path):
    neighbour.do("hold", 900 * MIB)
    workload = tmp_path / "large.soak"
    workload.write_text("soak 1\nloop:\n  buffer large size=200M\n  release large\n")
    death = start("--workload", workload, gpu_memory=1024 * MIB).finish().finding
    assert any(f"{neighbour.pid}" in sentence and "900 MiB" in sentence
               for sentence in death["explanation"])


def test_a_neighbours_xid_during_a_hang_is_not_ours(start, neighbour):
    neighbour.do("hold", 2 * MIB)
    run = start("--hang-timeout", "2s", fault=f"{LAUNCH}:5000:hang")
    await_loop(run)
    neighbour.do("xid", 31)
    hang = run.finish().finding
    assert hang["kind"] == "hang" and "xid" not in hang


@pytest.mark.parametrize("left", [0, 2 * MIB])
def test_a_little_memory_left_by_each_of_many_workers_is_a_leak(start, left):
    result = start("--iters", 20000, "--churn", 2000, MOCK_NVML_PID_OFFSET=10**7,
                   fault=f"cuDevicePrimaryCtxRelease:1:orphan:{left}").finish()
    assert [finding["unreturned_bytes"] for finding in result.report["findings"]] == (
        [10 * left] if left else [])
    assert "not judged" not in reasons(result.report)
