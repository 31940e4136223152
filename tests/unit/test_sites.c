/* The site tracker, fed with made-up blocks so that it also runs under a sanitizer's allocator. */
#include "core/base/alloc.h"
#include "core/base/json.h"
#include "engine/stacks.h"
#include "inject/heap/site_blocks.h"
#include "inject/heap/site_report.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { CALL_LAUNCH, CALL_READ };

static const char *const call_names[] = {"launch", "read"};
static struct flight_lane lane;
static uintptr_t next_address;
static double heap;
static script_finder *find_script;

/* Far from any real heap, and never touched. */
static __attribute__((noinline)) void *allocate(size_t size)
{
    next_address = (next_address * 5 + 16) % (1U << 30);
    void *block = (void *)(next_address + (1U << 30));
    heap += (double)size;
    site_allocated(block, size, __builtin_return_address(0));
    return block;
}

static void release(void *block, size_t size)
{
    heap -= block ? (double)size : 0;
    if (block)
        site_freed(block, size);
}

/* As operator new: one caller of malloc for every kind of block. */
static __attribute__((noinline)) void *shared_new(size_t size)
{
    void *volatile block = allocate(size);
    return block;
}

static __attribute__((noinline)) void leak_one(size_t size)
{
    void *volatile block = shared_new(size);
    (void)block;
}

static __attribute__((noinline)) void use_temporaries(void)
{
    release(shared_new(40), 40);
}

static void keep_in_flight(uint64_t iteration)
{
    static void *ring[300];
    if (iteration == 1)
        memset(ring, 0, sizeof ring);
    release(ring[iteration % 300], 600);
    ring[iteration % 300] = allocate(600);
}

static json_t *run_loop(uint64_t iterations, void (*fault)(uint64_t iteration))
{
    next_address = 0x1000;
    heap = 1e6;
    sites_start(find_script);
    flight_current_lane = &lane;
    for (uint64_t i = 1; i <= iterations; i++) {
        flight_enter(&lane, CALL_LAUNCH);
        if (i < 3000)
            allocate(200); /* warm-up */
        keep_in_flight(i);
        flight_enter(&lane, CALL_READ);
        use_temporaries();
        fault(i);
        flight_leave(&lane);
        if (i % 200 == 0)
            sites_checkpoint((double)i, heap);
    }
    flight_current_lane = NULL;
    static struct flight_sites report;
    struct leak_site_list sites = {0};
    site_report_publish(&report, (struct code_range){0});
    assert_true(stacks_heap_sites(&report, call_names, COUNT_OF(call_names), &sites));
    json_t *found = sites.count ? json_pack("{so}", "sites", leak_site_list_to_json(&sites)) : NULL;
    leak_site_list_free(&sites);
    return found;
}

static const json_t *only_site(const json_t *report)
{
    assert_int_equal(json_array_size(json_object_get(report, "sites")), 1);
    return json_array_get(json_object_get(report, "sites"), 0);
}

static const char *function_at(const json_t *site, size_t depth)
{
    return json_get_text(json_array_get(json_object_get(site, "stack"), depth), "function");
}

static size_t count_followed(void)
{
    size_t count = 0;
    for (size_t slot = 0; slot < SITE_SLOTS; slot++)
        count += site_tables.addresses[slot] != NULL;
    return count;
}

static void no_fault(uint64_t iteration)
{
    (void)iteration;
}

static void warm_up_and_blocks_in_flight_are_not_blamed(void **state)
{
    (void)state;
    assert_null(run_loop(40000, no_fault));
    assert_int_equal(site_tables.follow_above, SITE_LARGE_BLOCK - 1);
    assert_int_equal(site_tables.look_up_above, SITE_LARGE_BLOCK - 1);
    assert_int_equal(count_followed(), 0);
}

static void leak_steadily(uint64_t iteration)
{
    (void)iteration;
    leak_one(584);
}

static void a_steady_leak_is_estimated_from_a_sample(void **state)
{
    (void)state;
    json_t *report = run_loop(100000, leak_steadily);
    const json_t *site = only_site(report);
    assert_string_equal(json_get_text(site, "call"), "read");
    assert_true(fabs(json_get_number(site, "blocks") / 100000 - 1) < 0.2);
    assert_true(fabs(json_get_number(site, "bytes") / 58400000 - 1) < 0.2);
    assert_int_equal(json_get_count(json_array_get(json_object_get(site, "sizes"), 0), "size"),
                     584);
    json_decref(report);
}

static void leak_rarely_and_late(uint64_t iteration)
{
    if (iteration > 30000 && iteration % 100 == 0)
        leak_one(40);
}

static void a_rare_leak_is_told_from_temporaries_of_its_size_and_caller(void **state)
{
    (void)state;
    json_t *report = run_loop(60000, leak_rarely_and_late);
    const json_t *site = only_site(report);
    assert_non_null(strstr(function_at(site, 0), "shared_new"));
    assert_non_null(strstr(function_at(site, 1), "leak_one"));
    assert_in_range(json_get_count(site, "blocks"), 250, 300);
    json_decref(report);
}

static void double_an_array_on_a_thread(uint64_t iteration)
{
    static void *array;
    if (iteration < 512 || (iteration & (iteration - 1)))
        return;
    flight_current_lane = NULL;
    release(iteration > 512 ? array : NULL, 4 * iteration);
    array = allocate(8 * iteration);
    flight_current_lane = &lane;
}

static void an_array_that_doubles_is_blamed_while_it_rests(void **state)
{
    (void)state;
    json_t *report = run_loop(60000, double_an_array_on_a_thread);
    assert_string_equal(json_get_text(only_site(report), "call"), "a driver thread");
    assert_int_equal(json_get_count(only_site(report), "bytes"), 8 * 32768);
    json_decref(report);
}

static void fill_a_cache_and_leak(uint64_t iteration)
{
    if (iteration < 40000)
        allocate(1000);
    if (iteration % 10 == 0)
        leak_one(72);
}

static void a_full_cache_does_not_hide_a_small_leak(void **state)
{
    (void)state;
    json_t *report = run_loop(100000, fill_a_cache_and_leak);
    const json_t *sizes = json_object_get(only_site(report), "sizes");
    assert_int_equal(json_get_count(json_array_get(sizes, 0), "size"), 72);
    json_decref(report);
}

static void compile_and_then_leak(uint64_t iteration)
{
    for (uintptr_t caller = 1; iteration == 1 && caller < 8 * (uintptr_t)SITE_ORIGINS; caller++) {
        site_allocated(&lane, SITE_LARGE_BLOCK, (void *)caller);
        site_freed(&lane, SITE_LARGE_BLOCK);
    }
    if (iteration > 5000)
        leak_one(72);
}

static void temporaries_from_very_many_places_leave_room_for_a_leak(void **state)
{
    (void)state;
    json_t *report = run_loop(40000, compile_and_then_leak);
    assert_non_null(strstr(function_at(only_site(report), 1), "leak_one"));
    json_decref(report);
}

static void leak_until_a_restart(uint64_t iteration)
{
    if (iteration < 39000)
        leak_one(584);
    else if (iteration == 39000)
        sites_restart();
}

static void a_restart_forgets_what_grew_before(void **state)
{
    (void)state;
    assert_null(run_loop(40000, leak_until_a_restart));
}

static void leak_twice_from_different_times(uint64_t iteration)
{
    leak_one(584);
    if (iteration == 30000)
        assert_true(site_tables.skips_temporaries);
    if (iteration > 30000)
        leak_one(904);
}

static void a_second_leak_is_found_while_temporaries_are_skipped(void **state)
{
    (void)state;
    json_t *report = run_loop(100000, leak_twice_from_different_times);
    const json_t *sites = json_object_get(report, "sites");
    assert_int_equal(json_array_size(sites), 2);
    for (size_t i = 0; i < 2; i++)
        assert_true(fabs(json_get_number(json_array_get(sites, i), "bytes") / 60e6 - 1) < 0.3);
    json_decref(report);
}

static void leak_little_and_later_much(uint64_t iteration)
{
    if (iteration % 50 == 0)
        leak_one(24);
    if (iteration > 30000 && iteration % 200 == 0)
        for (size_t size = 200; size < 400; size += 16)
            allocate(size);
}

static void a_small_leak_that_is_known_does_not_hide_a_larger(void **state)
{
    (void)state;
    json_t *report = run_loop(40000, leak_little_and_later_much);
    const json_t *largest = json_array_get(json_object_get(report, "sites"), 0);
    assert_in_range(json_get_count(largest, "blocks"), 500, 650);
    json_decref(report);
}

static void leak_in_bursts(uint64_t iteration)
{
    if (iteration > 40000 && iteration % 8000 < 1000 && iteration % 5 == 0)
        leak_one(200);
}

static void blocks_are_kept_through_the_pauses_of_a_leak(void **state)
{
    (void)state;
    json_t *report = run_loop(81400, leak_in_bursts);
    assert_in_range(json_get_count(only_site(report), "blocks"), 600, 1200);
    json_decref(report);
}

static void waver_and_creep(uint64_t iteration)
{
    if (iteration % 200 == 0)
        heap += iteration % 400 ? 1002 : -1000;
    if (iteration == 39000) {
        assert_int_equal(site_tables.follow_above, 1);
        assert_true(site_tables.skips_temporaries);
    }
}

static void new_highs_within_the_noise_do_not_have_every_temporary_followed(void **state)
{
    (void)state;
    assert_null(run_loop(40000, waver_and_creep));
}

static void keep_and_then_release(uint64_t iteration)
{
    enum { KEPT = 30000 };
    static void *kept[KEPT];
    if (iteration <= KEPT)
        kept[iteration - 1] = allocate(SITE_LARGE_BLOCK);
    else if (iteration <= 2 * (uint64_t)KEPT)
        release(kept[iteration - KEPT - 1], SITE_LARGE_BLOCK);
    if (iteration == KEPT)
        assert_true(site_tables.threshold > 4 * SITE_LARGE_BLOCK);
}

static void free_finds_each_block_however_the_threshold_has_moved(void **state)
{
    (void)state;
    assert_null(run_loop(61000, keep_and_then_release));
    assert_int_equal(count_followed(), 0);
}

static void double_beside_larger_temporaries(uint64_t iteration)
{
    release(shared_new(1 << 20), 1 << 20);
    if (iteration >= 512 && !(iteration & (iteration - 1)))
        leak_one(8 * iteration);
}

static unsigned slow_stacks;

static void find_script_slowly(struct script_place *place)
{
    (void)place;
    slow_stacks++;
    site_tables.stack_ns = 1000000000;
}

static void a_doubling_array_gets_its_stack_and_a_larger_temporary_few(void **state)
{
    (void)state;
    find_script = find_script_slowly;
    json_t *report = run_loop(20000, double_beside_larger_temporaries);
    find_script = NULL;
    assert_non_null(strstr(function_at(only_site(report), 1), "leak_one"));
    json_decref(report);
    assert_in_range(slow_stacks, 1, 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warm_up_and_blocks_in_flight_are_not_blamed),
        cmocka_unit_test(a_steady_leak_is_estimated_from_a_sample),
        cmocka_unit_test(a_rare_leak_is_told_from_temporaries_of_its_size_and_caller),
        cmocka_unit_test(an_array_that_doubles_is_blamed_while_it_rests),
        cmocka_unit_test(a_full_cache_does_not_hide_a_small_leak),
        cmocka_unit_test(temporaries_from_very_many_places_leave_room_for_a_leak),
        cmocka_unit_test(a_restart_forgets_what_grew_before),
        cmocka_unit_test(a_second_leak_is_found_while_temporaries_are_skipped),
        cmocka_unit_test(a_small_leak_that_is_known_does_not_hide_a_larger),
        cmocka_unit_test(blocks_are_kept_through_the_pauses_of_a_leak),
        cmocka_unit_test(new_highs_within_the_noise_do_not_have_every_temporary_followed),
        cmocka_unit_test(free_finds_each_block_however_the_threshold_has_moved),
        cmocka_unit_test(a_doubling_array_gets_its_stack_and_a_larger_temporary_few),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
