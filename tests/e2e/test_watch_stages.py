"""`soak watch`: what a program does besides its loop neither hides a leak nor takes the blame."""
import pytest

from drivers import LAUNCH, READ, fault, planted
from watched import loop, place_of, watch


def watch_plan(soak, plan, **settings):
    return watch(soak, loop(0)[0].with_name("watched_stages"), plan, **settings)


@pytest.mark.parametrize("plan", ["long-upload", "late-heap", "late-buffers"])
def test_a_loop_that_is_not_judged_may_not_grow_without_end(soak, plan):
    assert watch_plan(soak, plan).status == 4


@pytest.mark.parametrize("plan", ["early-heap", "early-lumps", "early-two-sizes", "early-scratch"])
def test_a_short_first_loop_that_leaks_is_not_taken_for_warm_up(soak, plan):
    report = watch_plan(soak, plan).report
    assert report["findings"] or "phase_not_judged" in report["doubt_rules"]


@pytest.mark.parametrize("plan", ["loading", "only-tables"])
def test_memory_that_is_taken_once_is_no_finding(soak, plan):
    report = watch_plan(soak, plan).report
    assert report["findings"] == [] and "phase_not_judged" not in report.get("doubt_rules", [])


def test_a_program_is_read_after_its_main_thread_has_ended(soak):
    leak = watch_plan(soak, "no-main-thread").finding
    assert (leak["metric"], leak["per_iteration"]) == ("fds", pytest.approx(1 / 50, rel=0.1))


@pytest.mark.parametrize("plan", ["pool-used-up", "pool-filled", "batch"])
def test_other_objects_neither_hide_a_leak_nor_take_the_blame(soak, plan):
    result = watch_plan(soak, plan)
    site = result.finding["sites"][0]
    assert (site["type"], site["location"]) == ("cl_event", place_of("the event", "stages.c"))
    assert site["per_iteration"] == pytest.approx(0.1, rel=0.05)
    assert "cl_mem" not in result.stderr and "as it ends" not in result.stderr


def test_a_pool_that_was_freed_hides_no_leak_of_its_own_type(soak):
    site, = watch_plan(soak, "pool-freed").finding["sites"]
    assert site["location"] == place_of("the reference", "stages.c")


def test_a_leak_in_rare_batches_keeps_its_line(soak):
    sites = watch_plan(soak, "rare-batches").finding["sites"]
    assert [site["location"] for site in sites] == [place_of("the rare events", "stages.c")]


def test_a_cache_that_turns_over_between_types_holds_no_more(soak):
    readings = watch_plan(soak, "turnover").report["readings"]
    assert [each["verdict"] for each in readings if each["metric"] == "objects"][-1] == "clean"


def test_what_the_programs_callback_allocates_is_the_programs(soak):
    leak = watch_plan(soak, "callback").finding
    assert leak["owner"] == "program"
    assert leak["sites"][0]["location"] == place_of("the note", "stages.c")


def test_a_few_large_blocks_do_not_take_a_leaks_line(soak):
    leak = watch_plan(soak, "tables").finding
    assert leak["per_iteration"] == pytest.approx(104, rel=0.05)
    assert [site["location"] for site in leak["sites"]] == [place_of("the leak", "stages.c")]


def test_nor_its_owner(soak):
    leak = watch_plan(soak, "only-tables", env=planted(fault("leak", READ, amount=104))).finding
    assert (leak["owner"], leak["per_iteration"]) == ("driver", pytest.approx(104, rel=0.05))


def test_nor_its_call_in_a_run(soak):
    tables = [fault("leak", LAUNCH, amount=30 << 20, at=at) for at in (7000, 14000)]
    leak = soak("--iters", 20000, env=planted(fault("leak", READ, amount=104), *tables)).finding
    assert [site["call"] for site in leak["sites"]] == [READ]


def test_threads_that_are_never_joined_are_the_programs(soak):
    result = watch_plan(soak, "unjoined")
    assert result.finding["owner"] == "program" and "until it is joined" in result.stderr


def test_a_leak_before_an_exec_has_its_own_command(soak):
    assert watch_plan(soak, "exec").finding["command"].endswith(" exec")
