"""From a watched CUDA program to a workload and on to C, on the mock and a stand-in for CUPTI."""
import collections
import re
import subprocess
from pathlib import Path

import pytest

from bundles import growth, operations, reproduce, run, unpack_and_build
from harness import FAULTS, SOURCE
from mock_cuda import WORKLOADS, calls, environment, small, toolkit, traced
from schema import assert_valid
from watched import captured

WATCHED = FAULTS / "watched"
ARENA = WATCHED / "watched_cuda_arena"
PTX = Path(__file__).with_name("data") / "struct_argument.ptx"


def replay(soak, watched, env, *options):
    return soak("--backend", "cuda", "--workload", watched.folder / "captured/captured.soak",
                *options, env=env)


@pytest.mark.sanitize
def test_addresses_in_a_struct_become_views_and_the_replay_computes_the_same(soak, tmp_path):
    watched = soak("watch", "--", ARENA, 300, PTX, env=traced(tmp_path))
    assert watched.stdout == "2100\n"
    setup, loop, omitted = captured(watched)
    assert sorted(setup) == ["buffer buffer1 size=1024 zeroed",
                             "buffer buffer2 size=256 from=captured2.bin",
                             "kernel kernel1 from=captured1.ptx entry=accumulate",
                             "view view1 of=buffer1 offset=256",
                             "view view2 of=buffer1 offset=512"]
    assert loop == ["launch kernel1 global=64 local=32 args=view1&buffer2&bytes:0000000000000000",
                    "copy buffer1 to=view2 size=256 offset=256",
                    "read buffer1 size=4 offset=512"]
    assert "in turn are on one thread" in omitted
    assert_valid(watched.folder)

    workload = watched.folder / "captured/captured.soak"
    workload.write_text(workload.read_text().replace(loop[-1], f"{loop[-1]} expect=7*iteration"))
    replay(soak, watched, environment(tmp_path), "--iters", 20000).assert_passed()
    emitted = soak("repro", "--emit", workload, "--backend", "cuda", "--iters", 10,
                   env=environment(tmp_path)).folder
    subprocess.run(["make", "-s", "-C", emitted, "CFLAGS=-Werror -pedantic",
                    f"LDFLAGS=-L{WATCHED / 'driver'}"], check=True)
    assert run(emitted / "repro", environment(tmp_path)).returncode == 0


def watch_habit(soak, tmp_path, habit):
    watched = soak("watch", "--", WATCHED / "watched_cuda_habits", habit, env=traced(tmp_path))
    assert watched.report["program"]["exit_status"] == 0
    assert replay(soak, watched, environment(tmp_path), "--iters", 10).report["findings"] == []
    return watched


@pytest.mark.parametrize("habit, cause", [("stray", "an address that is not captured"),
                                          ("deep", "a buffer that holds addresses"),
                                          ("late", "a buffer that holds addresses")])
def test_a_kernel_that_could_use_a_stale_address_is_not_replayed(soak, tmp_path, habit, cause):
    watched = watch_habit(soak, tmp_path, habit)
    setup, loop, omitted = captured(watched)
    assert "kernel kernel1 entry=empty" in setup and "launch kernel1 global=1 local=1" in loop
    assert re.search(f"An empty kernel stands for own: .*{cause}", omitted)
    assert [file.name for file in (watched.folder / "captured").iterdir()] == ["captured.soak"]


@pytest.mark.parametrize("habit, expected", [
    ("outlive", "context load release release"),
    ("reuse", "load launch synchronize release"),
    ("free", "allocate_async record mark launch finish release synchronize"),
    ("beside", "memset synchronize"),
])
def test_awkward_lives_of_objects_harm_neither_program_nor_replay(soak, tmp_path, habit, expected):
    _, loop, _ = captured(watch_habit(soak, tmp_path, habit))
    assert " ".join(line.split()[0] for line in loop) == expected


def test_a_planted_leak_under_a_cuda_program_becomes_c(soak, tmp_path, monkeypatch):
    monkeypatch.setenv("LDFLAGS", f"-L{WATCHED / 'driver'}")
    env = traced(tmp_path, fault="cuMemcpyDtoDAsync:1:leak:2048")
    made = reproduce(soak, env, "watch", "--", ARENA, 5000, PTX)
    assert made.report["original"]["finding"]["owner"] == "driver"
    assert operations(made) == ["buffer", "view", "copy"]
    program = unpack_and_build(made)
    failing = run(program, env)
    assert (failing.returncode, growth(failing)) == (1, pytest.approx(2048, rel=0.05))
    assert run(program, environment(tmp_path)).returncode == 0


def test_a_captured_kernel_that_dies_does_not_hide_the_leak(soak, tmp_path):
    leak = "cuMemcpyDtoH:1:leak:2048"
    watched = soak("watch", "--", ARENA, 5000, PTX, env=traced(tmp_path, fault=leak))
    made = soak("repro", watched.folder, "--tries", 1,
                env=environment(tmp_path, fault=leak, bad_kernel="accumulate:1"))
    assert made.status == 0 and operations(made) == ["buffer", "read"]
    assert "only with empty kernels" in " ".join(made.report["notes"])


def calls_of_one_iteration(tmp_path, run_for):
    """From two runs of different lengths, so that set-up cancels out."""
    counts = []
    for iterations in (2, 3):
        trace = tmp_path / "trace"
        trace.unlink(missing_ok=True)
        run_for(iterations, environment(tmp_path, trace=trace))
        counts.append(collections.Counter(call for call, _ in calls(trace) if call != "left"))
    return counts[1] - counts[0]


# Its loop only asks questions, which say nothing of a period.
LOOPS = [name for name in WORKLOADS if name != "cu-inquire"]


@pytest.mark.parametrize("workload", LOOPS)
def test_each_call_of_a_loop_is_replayed_or_named(soak, tmp_path, workload):
    env = environment(tmp_path)
    emitted = soak("repro", "--emit", workload, "--backend", "cuda", *small(workload),
                   env=env).folder
    subprocess.run(["make", "-s", "-C", emitted, "CFLAGS=-O0", f"LDFLAGS=-L{WATCHED / 'driver'}"],
                   check=True)
    watched = soak("watch", "--", emitted / "repro", 60, env=traced(tmp_path))
    capture = watched.report["capture"]
    omitted = " ".join(capture["omitted"])

    def run_replay(iterations, env):
        assert replay(soak, watched, env, "--iters", iterations).report["findings"] == []

    original = calls_of_one_iteration(tmp_path, lambda n, env: run(emitted / "repro", env, n))
    replayed = calls_of_one_iteration(tmp_path, run_replay) if capture["captured"] else {}
    lost = {call.removesuffix("_v2") for call in original if call not in replayed}
    if "an empty kernel for each node" in omitted:
        lost -= {"cuEventRecord", "cuStreamWaitEvent", "cuMemAllocAsync", "cuMemFreeAsync"}
    assert original and {call for call in lost if call not in omitted} == set()


def test_each_role_is_a_word_of_that_type_in_the_toolkit(tmp_path):
    header = toolkit("include/generated_cuda_meta.h")
    structs = dict(re.findall(r"struct (\w+)_params_st {(.*?)}", header.read_text(), re.S))
    (tmp_path / "jansson.h").touch()  # a machine with the toolkit may lack it
    sources = "".join(
        subprocess.check_output(["cc", "-E", "-P", "-D_GNU_SOURCE", f"-I{SOURCE}",
                                 f"-I{SOURCE}/harness", f"-I{tmp_path}", file], text=True)
        for file in (SOURCE / "backends/cuda/capture").glob("*.c"))
    rules = re.findall(r'{ ?"(cu\w+)", "([\w-]*)",', sources.replace('" "', ""))
    address = r"CUdeviceptr \w|void \*\w"
    types = {"c": r"CU\w+ \*\w", "a": r"(CUdeviceptr|void \*) ?\*\w", "A": address, "m": address,
             "d": address, "h": r"const void \*\w", "t": r"CU\w+ \w", "o": r"CU\w+ \w",
             "q": "CUstream ", "e": "CUevent ", "n": r"size_t \w", "v": "unsigned|cuuint32_t"}
    claims = []
    assert len(rules) > 100
    for call, roles in rules:
        for position, role in enumerate(roles):
            member = structs[call].split(";")[position].strip()
            assert role == "-" or re.match(types[role], member), (call, role, member)
            if call != "cuMemPrefetchAsync_v2" or role != "-":
                name = re.findall(r"\w+", member)[-1]
                claims.append(f"offsetof({call}_params, {name}) == {8 * position}")
    pairs = {"launch_parameters, shape.shared_bytes": "cuLaunchKernel_params, sharedMemBytes",
             "launch_parameters, shape.stream": "cuLaunchKernel_params, hStream",
             "launch_parameters, extra": "cuLaunchKernel_params, extra",
             "launch_parameters, arguments": "cuLaunchCooperativeKernel_params, kernelParams",
             "launch_configuration, shape.stream": "CUlaunchConfig, hStream",
             "launch_configuration, attribute_count": "CUlaunchConfig, numAttrs",
             "resource_data, module": "CUpti_ResourceData, resourceDescriptor",
             "module_data, size": "CUpti_ModuleResourceData, cubinSize",
             "module_data, cubin": "CUpti_ModuleResourceData, pCubin"}
    claims += [f"offsetof(struct {ours}) == offsetof({theirs})" for ours, theirs in pairs.items()]
    claims += ["DOMAIN_RESOURCE == (int)CUPTI_CB_DOMAIN_RESOURCE",
               "MODULE_LOADED == (int)CUPTI_CBID_RESOURCE_MODULE_LOADED"]
    source = '#include <cupti.h>\n#include "backends/cuda/inject/cupti.h"\n' + "".join(
        f'_Static_assert({claim}, "");\n' for claim in claims)
    subprocess.run(["cc", "-fsyntax-only", "-xc", f"-I{header.parent}", f"-I{SOURCE}", "-"],
                   input=source, text=True, check=True)
