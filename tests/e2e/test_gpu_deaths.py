"""Deaths, sharing and slow starts on a real NVIDIA GPU. Run with -s to see the figures.

SOAK_GPU=mock rehearses them on the mock driver, which shows nothing of a real one.
"""
import os
import shutil

import pytest

import mock_cuda

ON_MOCK = os.environ.get("SOAK_GPU") == "mock"
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not ON_MOCK and not shutil.which("nvidia-smi"),
                                                  reason="there is no NVIDIA GPU")]

CUDA = ("--backend", "cuda")
HEADER = ".version 6.0\n.target sm_50\n.address_size 64\n"

# Writes 16 TiB past the buffer when its last two arguments are equal.
GUARDED_WRITE = """
.visible .entry %s(.param .u64 buffer, .param .u32 now, .param .u32 bad)
{
    .reg .pred %%p;
    .reg .b32 %%r<2>;
    .reg .b64 %%rd<2>;
    ld.param.u64 %%rd0, [buffer];
    ld.param.u32 %%r0, [now];
    ld.param.u32 %%r1, [bad];
    setp.eq.u32 %%p, %%r0, %%r1;
    add.s64 %%rd1, %%rd0, 17592186044416;
    @%%p st.global.u32 [%%rd1], %%r0;
    ret;
}
"""

FOUR_KERNELS = """soak 1
setup:
  buffer counter size=4 zeroed
  kernel first from=three.ptx
  kernel second from=three.ptx
  kernel third from=three.ptx
  kernel count
loop:
  launch first global=1 args=counter,iteration,0
  launch second global=1 args=counter,iteration,0
  launch third global=1 args=counter,iteration,3
  launch count global=1 args=counter
  read counter expect=iteration
"""

SLOW_TO_COMPILE = """soak 1
setup:
  buffer data size=4 zeroed
  kernel long_chain from=long.ptx
loop:
  launch long_chain global=1 args=data
  read data
"""


def machine(folder, **planted):
    return mock_cuda.environment(folder, **planted) if ON_MOCK else {
        "CUDA_CACHE_PATH": folder / "jit-cache"}


@pytest.fixture
def four_kernels(soak, tmp_path):
    (tmp_path / "three.ptx").write_text(
        HEADER + "".join(GUARDED_WRITE % name for name in ("first", "second", "third")))
    (tmp_path / "four.soak").write_text(FOUR_KERNELS)
    return lambda *words: soak(*CUDA, "--workload", "four.soak", *words,
                               env=machine(tmp_path, bad_kernel="third:3"))


@pytest.mark.parametrize("depth", [1, 64])
def test_the_third_kernel_is_blamed_rather_than_the_read(four_kernels, depth):
    finding = four_kernels("--iters", 100, "--depth", depth).finding
    print({key: finding.get(key) for key in ("call", "error", "iteration", "caused_by", "replay",
                                             "sticky", "xid", "new_process_works")})
    assert (finding["error"], finding["iteration"]) == ("CUDA_ERROR_ILLEGAL_ADDRESS", 3)
    assert finding["caused_by"]["operation"].startswith("launch third")
    assert (finding["sticky"], finding["new_process_works"]) == (True, True)
    assert any("compute-sanitizer" in advice.get("command", "") for advice in finding["advice"])
    assert finding["xid"] in (13, 31, 43)


def test_restart_carries_on(four_kernels):
    report = four_kernels("--iters", 6, "--restart", 5).report
    print(report["deaths"], [(finding["iteration"], finding.get("xid"))
                             for finding in report["findings"]])
    assert [finding["iteration"] for finding in report["findings"]] == [3, 5]
    assert report["iterations"]["completed"] == 6
    assert report["deaths"]["pattern"] == "same_iteration"


def test_four_processes_show_the_collapse_in_rate(soak, tmp_path):
    alone = soak(*CUDA, "--duration", "3s", env=machine(tmp_path)).report
    together = soak(*CUDA, "--duration", "3s", "--procs", 4, env=machine(tmp_path)).report
    [sharing] = together["sharing"]
    print("alone:", alone["iterations"]["per_second"], "together:", sharing, alone["startup"])
    assert alone["findings"] == together["findings"] == []
    assert len(sharing["each_per_second"]) == 4 and min(sharing["each_per_second"]) > 0
    # The mock has no time slices.
    assert ON_MOCK or sharing["per_second"] < alone["iterations"]["per_second"] / 2


def long_chain(length):
    links = "".join(f"    mad.lo.u32 %r1, %r0, %r0, {n};\n    shr.u32 %r2, %r1, {n % 13 + 1};\n"
                    "    xor.b32 %r0, %r1, %r2;\n" for n in range(length))
    return (HEADER + ".visible .entry long_chain(.param .u64 data)\n{\n    .reg .b32 %r<3>;\n"
            "    .reg .b64 %rd;\n    ld.param.u64 %rd, [data];\n    ld.global.u32 %r0, [%rd];\n" +
            links + "    st.global.u32 [%rd], %r0;\n    ret;\n}\n")


def test_a_jit_cache_that_is_switched_off_is_diagnosed(soak, tmp_path):
    (tmp_path / "long.soak").write_text(SLOW_TO_COMPILE)

    def run(*words, **variables):
        return soak(*CUDA, "--workload", "long.soak", *words,
                    env={**machine(tmp_path, jit_ms=700), **variables}).report

    for length in (2000, 4000, 8000, 16000, 32000, 64000):
        (tmp_path / "long.ptx").write_text(long_chain(length))
        startup = run("--iters", 1, CUDA_CACHE_DISABLE=1)["startup"]
        if startup["build"] + startup["first_launch"] > 0.6:
            break
    off = run("--iters", 30, "--churn", 10, CUDA_CACHE_DISABLE=1)
    on = run("--iters", 30, "--churn", 10)
    print(length, "links; off:", off["startup"], "on:", on["startup"], on["kernel_cache"])
    [finding] = off["findings"]
    assert (finding["kind"], finding["metric"]) == ("slowdown", "startup")
    assert "CUDA_CACHE_DISABLE=1 switches it off" in finding["explanation"][0]
    assert on["findings"] == [] and on["kernel_cache"]["bytes"] > 0


@pytest.mark.parametrize("ending", [(), ("--churn-kill",)])
def test_nothing_outlives_the_workers(soak, tmp_path, ending):
    report = soak(*CUDA, "--iters", 1500, "--churn", 100, *ending, env=machine(tmp_path)).report
    print(report["verdict"], report["doubts"], report["startup"])
    assert report["findings"] == [] and report["iterations"]["completed"] == 1500
