"""`soak watch` on a real NVIDIA GPU. Run with -s to see the figures."""
import shutil
import subprocess

import pytest

from harness import BUILD
from watched import FOLDER, python_with

pytestmark = [pytest.mark.gpu,
              pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")]

ITERATIONS = {"torch": 6000, "cupy": 40000}


def command(library, *habits):
    script = FOLDER / "gpu_loop.py"
    return [python_with(library), script, library, str(ITERATIONS[library]), *habits]


def test_a_plain_loop_passes_and_has_its_device(soak):
    program = BUILD / "tests/bench/plain_cuda/plain_cuda"
    result = soak("watch", "--", program, 100000, 1)
    print("iterations a second, watched and alone:", result.stdout,
          subprocess.check_output([program, "100000", "1"], text=True))
    report = result.assert_passed()
    assert report["iterations"]["completed"] == 100000 and "NVIDIA" in report["device"]["name"]
    assert "device_memory" in {each["metric"] for each in report["readings"]}


@pytest.mark.parametrize("library", ITERATIONS)
def test_a_caching_allocator_is_no_leak(soak, library):
    with subprocess.Popen(command(library), stdout=subprocess.PIPE, text=True) as alone:
        result = soak("watch", "--", *command(library))
        assert result.stdout == alone.stdout.read()
    print(result.report["workers"])
    completed = result.assert_passed()["iterations"]["completed"]
    assert completed == pytest.approx(ITERATIONS[library], abs=10)


@pytest.mark.parametrize("library", ITERATIONS)
def test_a_growing_list_of_tensors_is_the_programs(soak, library):
    leak = soak("watch", "--", *command(library, "keep")).finding
    assert leak["owner"] == "program" and "device_memory" in [leak["metric"], *leak["also_in"]]
