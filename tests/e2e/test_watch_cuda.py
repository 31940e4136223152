"""`soak watch` on CUDA, with stand-ins for CUPTI and the runtime."""
import re
import shlex
import subprocess

import pytest

from harness import FAULTS, SOURCE
from mock_cuda import environment, toolkit, traced
from watched import loops, place_of

LOOP = FAULTS / "watched" / "watched_cuda_loop"
N = 150000


def test_a_forgotten_allocation_is_counted_once_past_the_tables_size(soak):
    result = soak("watch", "--", LOOP, N, 1, "forget")
    leak = result.finding
    assert leak["per_iteration"] == pytest.approx(1, rel=0.001)
    assert (leak["owner"], leak["sites"][0]["call"]) == ("program", "cudaMalloc")
    assert leak["sites"][0]["location"] == place_of("the allocation", "cuda_loop.c")
    assert leak["sites"][0]["bytes_each"] == 4
    assert (result.report["backend"], result.report["iterations"]["completed"]) == ("cuda", N)


def test_a_runtime_that_is_linked_in_is_not_the_place(soak):
    leak = soak("watch", "--", LOOP.with_name("watched_cuda_linked_in"), 5000, 1, "forget",
                env={"LD_LIBRARY_PATH": LOOP.parent / "wheels/nvidia/cuda_cupti/lib"}).finding
    assert leak["sites"][0]["location"] == place_of("the allocation", "cuda_loop.c")


def test_a_pool_larger_than_the_table_is_no_leak(soak):
    report = soak("watch", "--", LOOP, 4 * N, 80000).report
    assert report["findings"] == []
    objects = [each for each in report["readings"] if each["metric"] == "objects"][-1]
    assert objects["verdict"] == "clean" and set(objects["points"]["y"]) == {80000}


@pytest.mark.parametrize("pid_offset", [0, 100000], ids=["own pids", "the host's pids"])
def test_device_memory_is_judged_and_gives_the_limit(soak, tmp_path, pid_offset):
    env = environment(tmp_path, gpu_memory=2**30, MOCK_NVML_PID_OFFSET=pid_offset)
    leak = soak("watch", "--", LOOP, 6000, 1, "forget", env=env).finding
    assert leak["owner"] == "program" and "device_memory" in leak["also_in"]
    assert leak["limit"]["name"] == "the device's memory"
    assert leak["limit"]["iteration"] < 2**30 / (16 << 10)


@pytest.mark.parametrize("pid_offset", [0, 100000], ids=["own pids", "the host's pids"])
def test_device_memory_is_judged_after_an_earlier_phase(soak, tmp_path, pid_offset):
    env = environment(tmp_path, MOCK_NVML_PID_OFFSET=pid_offset)
    report = soak("watch", "--", LOOP, 10000, 5000, env=env).report
    assert report["findings"] == [] and len(loops(report)) == 2
    assert [each["verdict"] for each in report["readings"]
            if (each["metric"], each["role"]) == ("device_memory", "judged")] == ["clean"]
    assert "nvml_process" not in [each["name"] for each in report["monitors"]]


def test_kernels_that_come_by_chance_do_not_split_the_loop(soak):
    report = soak("watch", "--", LOOP, N, 1, "vary").assert_passed()
    assert report["iterations"]["completed"] == N


def test_the_little_that_cupti_keeps_is_nobodys_leak(soak):
    report = soak("watch", "--", LOOP, N, 1, env={"CUPTI_KEEPS_EVERY": 100000}).report
    heap, = (each for each in report["readings"] if each["metric"] == "heap")
    assert report["findings"] == [] and (heap["role"], heap["verdict"]) == ("judged", "clean")


def test_a_cupti_that_leaks_raises_the_bound_and_nobody_is_blamed(soak):
    result = soak("watch", "--", LOOP, N, 1, env={"CUPTI_KEEPS_EVERY": 5})
    report = result.assert_passed()
    heap = next(each for each in report["readings"] if each.get("rule") == "tool_explains"
                and each["metric"] == "heap")
    assert heap["could_miss"] > 50, "a leak could hide in what CUPTI keeps"


def test_what_cupti_leaks_beside_the_program_is_not_the_drivers(soak):
    leak = soak("watch", "--", LOOP, N, 1, "keep", env={"CUPTI_KEEPS_EVERY": 5}).finding
    assert leak["owner"] == "program"
    assert leak["sites"][0]["location"] == place_of("the heap", "cuda_loop.c")


def test_the_advised_command_finds_the_guilty_one_of_three_kernels(soak, tmp_path):
    env = traced(tmp_path, bad_kernel="second:80")
    first = soak("watch", "--", LOOP.with_name("watched_cuda_habits"), "three", env=env)
    assert first.finding["owner"] == "program" and "caused_by" not in first.finding
    command, = (each["command"] for each in first.report["next"]
                if "--wait-from" in each.get("command", ""))
    again = soak(*shlex.split(command)[1:], env=env)
    assert again.finding["caused_by"]["kernel"] == "second"


def test_a_cupti_that_refuses_is_named(soak):
    result = soak("watch", "--", LOOP, 100, 1, env={"CUPTI_IS_TAKEN": 1})
    assert "cuda_cupti/lib/libcupti.so refused with CUPTI_ERROR_MULTIPLE" in result.stderr
    assert result.report["program"]["exit_status"] == 0 and result.status == 4


def test_our_declarations_agree_with_the_toolkits():
    include = toolkit("include/cupti.h").parent
    fields = {"site": "callbackSite", "parameters": "functionParams", "context": "context",
              "result": "functionReturnValue", "symbol_name": "symbolName"}
    claims = [f"offsetof(struct callback_data, {ours}) == offsetof(CUpti_CallbackData, {theirs})"
              for ours, theirs in fields.items()]
    claims += ["DOMAIN_DRIVER == (int)CUPTI_CB_DOMAIN_DRIVER_API",
               "SITE_ENTER == (int)CUPTI_API_ENTER",
               "DOMAIN_RUNTIME == (int)CUPTI_CB_DOMAIN_RUNTIME_API",
               "CUPTI_DRIVER_TRACE_CBID_SIZE < 1536",
               "offsetof(cudaMemcpyAsync_v3020_params, kind) == 3 * 8"]
    source = '#include <cupti.h>\n#include "backends/cuda/inject/cupti.h"\n' + "".join(
        f'_Static_assert({claim}, "");\n' for claim in claims)
    subprocess.run(["cc", "-fsyntax-only", "-xc", f"-I{include}", f"-I{SOURCE}", "-"], input=source,
                   text=True, check=True)


def test_each_handle_is_where_the_toolkit_has_it():
    headers = "".join(toolkit(f"include/generated_cuda{part}_meta.h").read_text()
                      for part in ("", "_runtime_api"))
    rows = re.findall(r"X\((cu\w+), (\w+), (\d)",
                      (SOURCE / "backends/cuda/inject/objects.h").read_text())
    assert rows
    for call, effect, position in rows:
        versions = re.findall(rf"struct {call}_(?:\w+_)?params_st {{(.*?)}}", headers, re.S)
        assert versions, call
        if re.search("Malloc|Alloc|MemCreate", call) and not re.search("Pitch|3D|Array", call):
            assert "size_t" in [members.split(";")[1].split()[0] for members in versions], call
        for members in versions:
            member = members.split(";")[int(position)]
            assert ("*" in member.replace("void *", "", 1)) == (effect == "CREATES"), (call, member)
