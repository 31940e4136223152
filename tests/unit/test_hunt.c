/* How the hunt tells a new fault from one that it has found. */
#include "unit.h"

#include "jobs/hunt/hunter.h"

#include <stdlib.h>

static struct specimen specimen_of(enum finding_kind kind, const char *loop)
{
    struct error error;
    char *text = xasprintf("soak 1\nsetup:\n buffer a size=64\n buffer b size=64\nloop:\n%s", loop);
    json_t *json = json_pack("{ss ss ss}", "name", "test", "origin", "test", "text", text);
    struct specimen specimen = {candidate_load(json, &error), finding_of_kind(kind, NULL)};
    if (!specimen.candidate)
        fail_msg("%s in:\n%s", error.cause, text);
    json_decref(json);
    free(text);
    return specimen;
}

static void specimen_free(struct specimen *specimen)
{
    candidate_free(specimen->candidate);
    finding_free(&specimen->finding);
}

static bool are_merged(enum finding_kind kind, const char *one_loop, const char *other_loop)
{
    struct specimen one = specimen_of(kind, one_loop), other = specimen_of(kind, other_loop);
    bool are_one = faults_are_one(&one, &other);
    assert_int_equal(faults_are_one(&other, &one), are_one);
    specimen_free(&one);
    specimen_free(&other);
    return are_one;
}

static void wrong_results_are_one_only_if_one_has_all_features_of_the_other(void **state)
{
    (void)state;
    const char *plain = " write a\n read a\n", *copied = " write a\n copy a to=b\n read b\n",
               *at_offset = " write a offset=4 size=4\n read a\n",
               *with_both = " write a offset=4 size=4\n copy a to=b\n read b\n";
    assert_true(are_merged(FINDING_WRONG_RESULT, plain, copied));
    assert_false(are_merged(FINDING_WRONG_RESULT, copied, at_offset));
    assert_true(are_merged(FINDING_CRASH, copied, at_offset));
    assert_false(are_merged(FINDING_WRONG_RESULT, plain, with_both));
}

static bool passes_over(struct hunter *hunter, enum finding_kind kind, const char *loop)
{
    struct specimen seen = specimen_of(kind, loop);
    bool is_passed_over = hunter_passes_over(hunter, seen.candidate, &seen.finding);
    specimen_free(&seen);
    return is_passed_over;
}

static int passed_over_in_a_row(struct hunter *hunter, const char *loop)
{
    enum { ENDLESS = 100 };
    int count = 0;
    while (count < ENDLESS && passes_over(hunter, FINDING_CRASH, loop))
        count++;
    return count;
}

static void each_duplicate_has_more_like_it_passed_over_but_never_all(void **state)
{
    (void)state;
    const char *alike = " write a\n copy a to=b\n";
    struct hunter hunter = {0};
    struct specimen found = specimen_of(FINDING_CRASH, " copy a to=b\n"),
                    duplicate = specimen_of(FINDING_CRASH, alike);
    hunter_add_trigger(&hunter, found.candidate, &found.finding);
    assert_int_equal(passed_over_in_a_row(&hunter, alike), 0);

    hunter_count_duplicate(&hunter, duplicate.candidate, &duplicate.finding);
    assert_false(passes_over(&hunter, FINDING_HANG, alike));
    assert_false(passes_over(&hunter, FINDING_CRASH, " write a\n"));
    assert_int_equal(passed_over_in_a_row(&hunter, alike), 2);
    assert_int_equal(passed_over_in_a_row(&hunter, alike), 2);

    hunter_count_duplicate(&hunter, duplicate.candidate, &duplicate.finding);
    assert_int_equal(passed_over_in_a_row(&hunter, alike), 8);
    assert_int_equal(hunter.figures.passed_over, 2 + 2 + 8);

    finding_free(&hunter.triggers.items->seen);
    free(hunter.triggers.items);
    specimen_free(&found);
    specimen_free(&duplicate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_results_are_one_only_if_one_has_all_features_of_the_other),
        cmocka_unit_test(each_duplicate_has_more_like_it_passed_over_but_never_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
