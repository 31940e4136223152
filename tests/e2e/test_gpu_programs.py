"""`soak watch` on PyTorch, JAX and CuPy programs, on a real NVIDIA GPU."""
import shutil

import pytest

from watched import FOLDER, place_of, python_with

pytestmark = [pytest.mark.gpu,
              pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")]

SCRIPT = "gpu_programs.py"
SECONDS = 30


def watch(soak, module, name, *options):
    return soak("watch", *options, "--", python_with(module), FOLDER / SCRIPT, name, SECONDS,
                env={"OMP_NUM_THREADS": 1})


@pytest.mark.parametrize("module, name", [
    ("torch", "compiled"), ("torch", "graphs"), ("torch", "data-loader"), ("jax", "jax"),
    ("transformers", "generate")])
def test_a_sound_program_passes(soak, module, name):
    watch(soak, module, name).assert_passed()


def test_kept_losses_have_the_scripts_line(soak):
    findings = watch(soak, "torch", "kept-losses").report["findings"]
    assert "driver" not in [each.get("owner") for each in findings]
    assert place_of("the loss", SCRIPT) in [each["sites"][0]["location"] for each in findings]


def test_a_convolutions_new_shapes_are_cudnns(soak):
    findings = watch(soak, "torch", "new-shapes").report["findings"]
    largest = max(findings, key=lambda each: each["per_iteration"])
    assert largest["owner"] == "library" and "cudnn" in largest["library"]
    assert largest["sites"][0]["location"] == place_of("the convolution", SCRIPT)


def test_the_second_of_three_kernels_is_named_for_its_bad_write(soak):
    finding = watch(soak, "cupy", "out-of-bounds").finding
    assert finding["owner"] == "program"
    assert [each["kernel"] for each in finding["kernels_in_flight"]] == ["first", "second", "third"]
    again = watch(soak, "cupy", "out-of-bounds", "--wait-from", int(finding["iteration"]) - 10)
    assert again.finding["caused_by"]["kernel"] == "second"


def test_a_profiler_still_sees_its_kernels(soak):
    result = watch(soak, "torch", "profiled")
    assert int(result.stdout) > 100
    assert result.status == 4 and "made way" in result.stderr
