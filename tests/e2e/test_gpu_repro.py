"""Reproducers of real faults on an NVIDIA GPU."""
import shutil

import pytest

from bundles import growth, operations, reproduce, run, unpack_and_build

pytestmark = [pytest.mark.gpu,
              pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")]

STRAY = """.version 4.0
.target sm_50
.address_size 64
.visible .entry stray(.param .u32 iteration)
{
    .reg .pred due;
    .reg .u32 n;
    .reg .u64 nowhere;
    ld.param.u32 n, [iteration];
    setp.eq.u32 due, n, 500;
    mov.u64 nowhere, 16;
    @due st.global.u32 [nowhere], n;
    ret;
}
"""
WITH_STRAY = """soak 1
setup:
  buffer counter size=4 zeroed
  kernel count
  kernel stray from=stray.ptx
loop:
  launch count global=1 args=counter
  launch stray global=1 args=iteration
  read counter expect=iteration
"""


def test_the_leak_of_svm_fills(soak):
    made = reproduce(soak, {}, "--backend", "opencl", "--device", "NVIDIA", "--workload",
                     "cl-svm-fill", "--iters", 50000, tries=3)
    assert operations(made) == ["svm", "fill"]
    assert made.report["repro"]["title"].startswith("clEnqueueSVMMemFill leaks")
    failing = run(unpack_and_build(made), {})
    assert failing.returncode == 1
    assert growth(failing) == pytest.approx(made.report["findings"][0]["per_iteration"], rel=0.2)


def test_a_kernels_bad_write(soak, tmp_path):
    (tmp_path / "stray.ptx").write_text(STRAY)
    (tmp_path / "stray.soak").write_text(WITH_STRAY)
    made = reproduce(soak, {}, "--backend", "cuda", "--workload", "stray.soak", tries=3)
    assert operations(made).count("launch") == 1
    assert made.report["repro"]["own_sources"] == ["stray.ptx"]
    program = unpack_and_build(made)
    failing = run(program, {})
    assert (failing.returncode, "iteration 500:" in failing.stdout) == (1, True)
    assert run(program, {}, 499).returncode == 0
