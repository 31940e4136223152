"""`soak watch` on a real NVIDIA GPU. Run with -s to see the figures."""
import shutil
import subprocess

import pytest

from bundles import growth, operations, reproduce, run, unpack_and_build
from harness import BUILD, require
from mock_cuda import WORKLOADS, small
from watched import FOLDER, captured, place_of, python_with

pytestmark = [pytest.mark.gpu,
              pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")]

ITERATIONS = {"torch": 6000, "cupy": 40000}


def command(library, *habits):
    script = FOLDER / "gpu_loop.py"
    return [python_with(library), script, library, str(ITERATIONS[library]), *habits]


def assert_replay_is_clean(soak, watched, *limit):
    workload = watched.folder / "captured/captured.soak"
    replay = soak("--backend", "cuda", "--workload", workload, *limit)
    assert replay.status in (0, 4) and replay.report["findings"] == [], replay
    return replay.report


def build(soak, backend, workload, *options):
    """A workload as somebody's own C program."""
    folder = soak("repro", "--emit", workload, "--backend", backend, *options).folder
    subprocess.run(["make", "-s", "-C", folder], check=True)
    return folder / "repro"


def test_a_plain_loop_passes_and_has_its_device(soak):
    program = BUILD / "tests/bench/plain_cuda/plain_cuda"
    result = soak("watch", "--", program, 100000, 1)
    print("iterations a second, watched and alone:", result.stdout,
          subprocess.check_output([program, "100000", "1"], text=True))
    report = result.assert_passed()
    assert report["iterations"]["completed"] == 100000 and "NVIDIA" in report["device"]["name"]
    assert "device_memory" in {each["metric"] for each in report["readings"]}


def test_what_cupti_keeps_over_ten_million_calls_raises_no_alarm(soak):
    program = BUILD / "tests/bench/plain_cuda/plain_cuda"
    report = soak("watch", "--", program, 5 * 10**6, 64, timeout=600).assert_passed()
    heap, = (each for each in report["readings"]
             if (each["metric"], each["role"]) == ("heap", "judged"))
    assert heap["verdict"] == "clean"


@pytest.mark.parametrize("library", ITERATIONS)
def test_a_caching_allocator_is_no_leak(soak, library):
    with subprocess.Popen(command(library), stdout=subprocess.PIPE, text=True) as alone:
        result = soak("watch", "--", *command(library))
        assert result.stdout == alone.stdout.read()
    print(result.report["workers"])
    completed = result.assert_passed()["iterations"]["completed"]
    assert completed == pytest.approx(ITERATIONS[library], abs=10)
    _, loop, _ = captured(result)
    assert sum(line.startswith("launch") for line in loop) >= {"torch": 15, "cupy": 1}[library]
    assert assert_replay_is_clean(soak, result, "--iters", 5000)["iterations"]["completed"] == 5000


@pytest.mark.parametrize("library", ITERATIONS)
def test_a_growing_list_of_tensors_is_the_programs(soak, library):
    leak = soak("watch", "--", *command(library, "keep")).finding
    assert leak["owner"] == "program" and "device_memory" in [leak["metric"], *leak["also_in"]]
    assert leak["sites"][0]["location"].startswith("gpu_loop.py:")


def compile_with_nvcc(name, folder):
    require(shutil.which("nvcc"), "nvcc is not installed")
    subprocess.run(["nvcc", "-g", "-arch=native", FOLDER / f"{name}.cu", "-o", folder / name],
                   check=True)
    return folder / name


@pytest.fixture(scope="module")
def runtime_loop(tmp_path_factory):
    return compile_with_nvcc("runtime_loop", tmp_path_factory.mktemp("nvcc"))


@pytest.mark.parametrize("how", ["address", "shape"])
def test_a_launch_that_fails_in_a_steady_loop_is_seen(soak, tmp_path, how):
    death = soak("watch", "--", compile_with_nvcc("late_fault", tmp_path), 12, how).finding
    assert (death["kind"], death["call"]) == ("api_error", "cudaLaunchKernel")
    assert death.get("owner") == ("program" if how == "address" else None)
    assert "_Z6secondPil" in [each["kernel"] for each in death["kernels_in_flight"]]


def test_a_runtime_programs_own_kernel_is_replayed_with_the_same_results(soak, runtime_loop):
    watched = soak("watch", "--", runtime_loop, 30000)
    assert watched.assert_passed()["iterations"]["completed"] == 30000
    assert watched.stdout == f"{21 * 30000}\n"
    _, loop, _ = captured(watched)
    read, = (line for line in loop if line.startswith("read"))
    workload = watched.folder / "captured/captured.soak"
    workload.write_text(workload.read_text().replace(read, f"{read} expect=21*iteration"))
    assert assert_replay_is_clean(soak, watched, "--iters", 20000)["verdict"] == "pass"
    assert run(build(soak, "cuda", workload, "--iters", 100), {}).returncode == 0


def test_a_runtime_programs_forgotten_event_has_its_line(soak, runtime_loop):
    leak = soak("watch", "--", runtime_loop, 10000, "forget").finding
    assert leak["owner"] == "program"
    assert "1 CUevent an iteration, from cudaEventCreate" in leak["message"]
    assert leak["sites"][0]["location"] == place_of("the event", "runtime_loop.cu")


def test_nvidias_leak_under_an_opencl_program_becomes_c(soak):
    program = build(soak, "opencl", "cl-svm-fill")
    made = reproduce(soak, {}, "watch", "--", program, 30000, "NVIDIA")
    assert made.report["original"]["finding"]["owner"] == "driver"
    assert operations(made) == ["svm", "fill"]
    failing = run(unpack_and_build(made), {})
    assert failing.returncode == 1 and growth(failing) > 500


# These are not sound loops: they leak on purpose, only ask questions, or only fail.
UNSOUND = ("unreleased", "cu-inquire", "refused", "failing", "unknown")


@pytest.mark.parametrize("workload", [name for name in WORKLOADS
                                      if not any(part in name for part in UNSOUND)])
def test_a_sound_loop_raises_no_alarm_and_neither_does_its_capture(soak, workload):
    program = build(soak, "cuda", workload, *small(workload))
    watched = soak("watch", "--iters", 20000, "--duration", "2s", "--", program, 10**9)
    assert watched.report["findings"] == []
    if watched.report["iterations"]["completed"] >= 20:
        assert_replay_is_clean(soak, watched, "--iters", 5)
