/* The workload language: what it accepts, what it refuses, and how it says so. */
#include "core/base/alloc.h"
#include "core/base/files.h"
#include "kernels/builtin.h"
#include "workload/plan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LOOP "soak 1\nloop:\n"
#define DATA "soak 1\nsetup:\nbuffer b size=16\nloop:\n" /* the loop begins at line 5 */

static struct workload workload;
static struct plan plan;
static struct error error;

static int release(void **state)
{
    (void)state;
    plan_free(&plan);
    workload_free(&workload);
    return 0;
}

static bool accepts(const char *text)
{
    release(NULL);
    error = (struct error){0};
    return workload_parse(&workload, text, "my.soak", &error) &&
           plan_build(&plan, &workload, &error);
}

static void assert_accepted(const char *text)
{
    if (!accepts(text))
        fail_msg("%s\nwas refused: %s", text, error.cause);
}

static void assert_refused(const char *text, int line, const char *cause)
{
    char place[32];
    snprintf(place, sizeof place, "my.soak:%d: ", line);
    if (accepts(text))
        fail_msg("%.400s\nwas accepted", text);
    if (error.status != STATUS_USAGE || strncmp(error.cause, place, strlen(place)) != 0 ||
        !strstr(error.cause, cause))
        fail_msg("%.400s\ngave '%s', not '%s...%s'", text, error.cause, place, cause);
}

static char *printed(bool keep_lines)
{
    char *text;
    size_t size;
    FILE *out = xmemstream(&text, &size);
    workload_print(out, &workload, keep_lines);
    fclose(out);
    return text;
}

static const struct {
    const char *text;
    int line;
    const char *cause;
} mistakes[] = {
    {"", 1, "empty"},
    {"loop:\nfinish\n", 1, "begins with the line 'soak 1'"},
    {"soak 2\n", 1, "format 2"},
    {LOOP "buffer b size=8\nview v of=b offset=8\n", 4, "not a part of 'b'"},
    {LOOP "buffer b size=8\nview v of=b offset=4 size=8\n", 4, "not a part of 'b'"},
    {LOOP "buffer b size=8\nview v of=b\nrelease b\n", 5, "a part of another object"},
    {LOOP "allocate b size=8 kind=registered\nview v of=b\nfill v\nrelease v\nrelease b\n", 7,
     "may still be using 'b'"},
    {LOOP "kernel empty\nlaunch empty global=1 args=long:1&2\n", 4, "in multiples of 8"},
    {LOOP "kernel empty\nlaunch empty global=1 args=long:1&local:8\n", 4, "in multiples of 8"},
    {LOOP "kernel empty\nlaunch empty global=1 args=long:1&\n", 4, "a member on each side"},
    {LOOP "kernel empty\nlaunch empty global=1 args=long:1&long:2\nbarrier\n", 5, "only for cuda"},
    {"soak 1\nsetup:\nfinish\n", 3, "no 'loop:'"},
    {"soak 1\nparam a = 1\nparam A = 2\n", 3, "declared twice"},
    {LOOP "finish\nsetup:\n", 4, "in that order"},
    {LOOP "finish\nloop:\nfinish\n", 4, "each needs a name"},
    {LOOP "lunch k\n", 3, "unknown operation 'lunch'"},
    {LOOP "buffer b\n", 3, "needs size="},
    {LOOP "buffer b size=4 size=8\n", 3, "given twice"},
    {LOOP "buffer b size=4 colour=red\n", 3, "no operand 'colour'"},
    {LOOP "buffer b size=4 kind=odd\n", 3, "not one of plain, properties,"},
    {LOOP "buffer b size=$n\n", 3, "no parameter 'n'"},
    {LOOP "buffer b size=iteration\n", 3, "cannot depend on the iteration"},
    {LOOP "buffer b size=4/0\n", 3, "division by zero"},
    {LOOP "buffer b size=4G*4G\n", 3, "too large"},
    {LOOP "kernel k options=\"open\n", 3, "not closed"},
    {LOOP "kernel nowhere\n", 3, "no built-in kernel"},
    {LOOP "repeat 2:\nfinish\n", 4, "no indented operations"},
    {"soak 1\nparam a = $a\nloop:\nbuffer b size=$a\n", 4, "defined by itself"},
    {DATA "read c\n", 5, "nothing named 'c'"},
    {DATA "read b offset=8 size=12\n", 5, "not a part of 'b'"},
    {DATA "read b size=6 expect=0\n", 5, "not a multiple of 4"},
    {DATA "read b expect=iteration*index\n", 5, "multiplied by constants"},
    {DATA "wait b\n", 5, "of type buffer, and event is needed"},
    {DATA "release b\n", 5, "released repeatedly"},
    {DATA "buffer b size=4\n", 5, "exists already, from line 3"},
    {DATA "copy b to=b\n", 5, "onto itself"},
    {DATA "buffer c size=4\nrelease c\nread c\n", 7, "does not exist after line 6"},
    {DATA "kernel count\nlaunch count global=1,024\n", 6, "comma separates"},
    {DATA "kernel count\nlaunch count global=6 local=4\n", 6, "not a multiple"},
    {LOOP "buffer b size=8\nkernel count\nlaunch count global=3 args=b\n", 5,
     "past the end of 'b'"},
    {DATA "kernel add\nlaunch add global=1 args=0,4G\n", 6, "does not fit 32 bits"},
    {DATA "kernel add\nlaunch add global=1 args=0,float:$f\n", 6, "no parameter 'f'"},
    {"soak 1\nloop 1000:\nfinish\n", 2, "no count"},
    {LOOP "param n = 4\n", 3, "above the first section"},
    {DATA "kernel count\nlaunch count global=2 kind=task\n", 6, "global=1"},
    {DATA "read b kind=rect width=5\n", 5, "whole rows"},
    {DATA "subbuffer s of=b offset=8 size=16\n", 5, "not a part of 'b'"},
    {DATA "image i width=2 height=4\ncopy b to=i\n", 6, "size and shape"},
    {DATA "image i width=4G height=4G\n", 5, "too large"},
    {DATA "image i width=4\nread i size=4\n", 6, "taken whole"},
    {DATA "svm s size=16\ncopy b to=s\n", 6, "only to and from shared"},
    {DATA "map b to=m mode=read\npoke m\n", 6, "not mapped for writing"},
    {DATA "map b to=m mode=write\npeek m\n", 6, "not mapped for reading"},
    {DATA "context c\nqueue q in=c\nread b on=q\n", 7, "'b' belongs to another context"},
    {DATA "context c\nbuffer d size=4 in=c\nread d\n", 7, "'d' belongs to another context"},
    {DATA "context c\nuser_event e in=c\nmark after=e\n", 7, "'e' belongs to another context"},
    {LOOP "buffer b size=4\nmap b to=m\nrelease b\n", 5, "'b' is still mapped"},
    {LOOP "context c\nsvm s size=4 in=c\nrelease c\n", 5, "'c' is still"},
    {LOOP "svm s size=4\nfill s\nrelease s\n", 5, "line 4 may still be using 's'"},
    {LOOP "queue q\nsvm s size=4\nfill s on=q\nfinish\nrelease s\n", 7, "line 5 may still"},
    {DATA "queue q\nread b on=q async\nrelease q\n", 6, "finish on=q"},
    {LOOP "user_event e\nrelease e\n", 4, "without a signal"},
    {LOOP "user_event e\nwait e\n", 4, "wait for ever"},
    {LOOP "user_event e\nsignal e\nsignal e\n", 5, "only once"},
    {"soak 1\nsetup:\nuser_event e\nloop:\nsignal e\n", 5, "only once"},
    {DATA "user_event e\nfill b after=e\nread b\nsignal e\n", 7, "'e' has had no signal"},
    {DATA "user_event e\nread b after=e\nsignal e\n", 6, "'e' has had no signal"},
    {LOOP "program count\nextract k of=count\n", 4, "needs 'build count' first"},
    {LOOP "program count\nlink l of=count\n", 4, "kind=object' first"},
    {LOOP "program count\nbuild count kind=object\nextract k of=count\n", 5, "not executable"},
    {LOOP "allocate b size=4 kind=registered\nfill b\nrelease b\n", 5, "may still be using"},
    {LOOP "buffer b size=4\ngraph g:\n fill b\nrelease b\n", 6, "'b' is still mapped, recorded"},
    {LOOP "mark event=e\nsignal e\n", 4, "not a user_event"},
    {LOOP "mark event=e\nprofile e\n", 4, "mode=profiling"},
    {LOOP "program p kind=binary\n", 3, "go together"},
    {LOOP "sampler s\nsynchronize\n", 4, "only for cuda, and an earlier one only for opencl"},
};

static void mistakes_are_named_with_file_and_line(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_refused(mistakes[i].text, mistakes[i].line, mistakes[i].cause);
}

static void a_slip_of_the_pen_gets_a_suggestion(void **state)
{
    (void)state;
    assert_false(accepts(LOOP "lanch k\n"));
    assert_non_null(strstr(error.remedy, "'launch'"));
}

static void the_sketch_of_the_design_is_a_workload(void **state)
{
    (void)state;
    assert_accepted(
        "soak 1                              # the format's version\n"
        "param size = 4\n\nsetup:\n  buffer counter size=$size zeroed\n"
        "  kernel count                      # built in; or: kernel step from=my.cl\n\n"
        "loop:\n  launch count global=1 args=counter\n  read counter expect=iteration\n");
    const struct step *read = &plan.steps[plan.loops[0].first + 1];
    assert_int_equal(plan.loops[0].count, 2);
    assert_int_equal(read->bytes, 4);
    assert_int_equal(value_at(read->operand[KEY_EXPECT]->value, 77), 77);
    assert_int_equal(plan.teardown.count, 2);
    assert_false(plan.leaks);
    assert_null(plan.api);
}

static void expressions_become_linear(void **state)
{
    (void)state;
    assert_accepted("soak 1\nparam n = 2K/4\nloop:\nbuffer b size=$n\n"
                    "write b data = 3 * (iteration - index) + $n % 7 + 0x10\n");
    struct value value = plan.steps[1].operand[KEY_DATA]->value;
    assert_int_equal(plan.steps[1].bytes, 512);
    assert_true(value.constant == 17 && value.per_iteration == 3 && value.per_index == -3);
}

static void the_plan_knows_its_api_leaks_and_blocking(void **state)
{
    (void)state;
    assert_accepted(DATA "read b kind=rect width=4\nmark event=e\n");
    assert_string_equal(plan.api, "opencl");
    assert_true(plan.leaks);
    assert_accepted(DATA "queue q\nread b on=q\nrelease q\n");
    assert_true(plan.steps[2].repeated);
    assert_accepted(DATA "queue q\nread b on=q\nfinish on=q\nrelease q\n");
    assert_false(plan.steps[2].repeated);
}

static char *with_copies(const char *head, const char *part, size_t copies, const char *tail)
{
    char *text;
    size_t size;
    FILE *out = xmemstream(&text, &size);
    fputs(head, out);
    for (size_t i = 0; i < copies; i++)
        fprintf(out, part, (int)i, ""); // NOLINT(clang-diagnostic-format-nonliteral)
    fputs(tail, out);
    fclose(out);
    return text;
}

static void limits_are_exact(void **state)
{
    (void)state;
    static const struct {
        const char *head, *part, *tail;
        size_t most;
        int line;
        const char *cause;
    } limits[] = {
        {LOOP, "finish # %d%s\n", "", WORKLOAD_MAX_STATEMENTS, 4099, "more than 4096 operations"},
        {"soak 1\n", "param p%d%s = 1\n", "loop:\nfinish", WORKLOAD_MAX_PARAMETERS, 258,
         "more than 256"},
        {"soak 1\n", "loop l%d%s:\nfinish\n", "", WORKLOAD_MAX_LOOPS, 34, "more than 16 loops"},
        {LOOP, "%*srepeat 1:\n", "\t\tfinish", WORKLOAD_MAX_NESTING, 11, "more than 8 deep"},
        {LOOP "kernel count\nlaunch count global=1 args=0", ",%d%s", "", 127, 4, "128 items"},
        {LOOP "buffer b size=1", "+%d%s", "", 999, 3, "more than 1000 terms"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        char *within = with_copies(limits[i].head, limits[i].part, limits[i].most, limits[i].tail);
        char *beyond =
            with_copies(limits[i].head, limits[i].part, limits[i].most + 1, limits[i].tail);
        assert_accepted(within);
        assert_refused(beyond, limits[i].line, limits[i].cause);
        free(within);
        free(beyond);
    }
    char *brackets = with_copies(LOOP "buffer b size=", "(", 100000, "1");
    assert_refused(brackets, 3, "nested more than 32 deep");
    free(brackets);
}

static void messy_files_read_like_clean_ones(void **state)
{
    (void)state;
    static const char *const files[] = {
        "\xEF\xBB\xBFsoak 1\r\nabout \"a b\"\r\nloop:\r\n  buffer b size=1K\r\n",
        "\033[1msoak 1\033[0m\nabout a b\nloop:\n\033[0;32m  buffer\033[m b size=1K",
        "soak 1\rabout a b\rloop:\rbuffer b size=1K",
        "# title\n\nSOAK 1 \nAbout \xE2\x80\x9C"
        "a b\xE2\x80\x9D\nLoop :\n\tBuffer\xC2\xA0"
        "b  SIZE = 1K\t\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *text = text_normalise(files[i], strlen(files[i]));
        assert_accepted(text);
        char *tidy = printed(false);
        assert_string_equal(tidy, "soak 1\nabout \"a b\"\n\nloop:\n  buffer b size=1K\n");
        free(tidy);
        free(text);
    }
}

static void built_in_workloads_release_what_they_create(void **state)
{
    (void)state;
    size_t checked = 0;
    for (const struct embedded_file *file = builtin_files; file->name; file++) {
        char name[64];
        if (!builtin_stem(file, WORKLOAD_EXTENSION, name, sizeof name))
            continue;
        release(NULL);
        if (!workload_load(&workload, name, &error) || !plan_build(&plan, &workload, &error))
            fail_msg("%s", error.cause);
        if (plan.leaks != (strstr(workload.tags, "leaks") != NULL))
            fail_msg("%s: the tag 'leaks' and the checker disagree", name);
        for (size_t i = 0; i < plan.step_count; i++) {
            const struct step *step = &plan.steps[i];
            if ((step->op->flags & OP_RECEIVES) && !step_given(step, KEY_EXPECT) &&
                !step_given(step, KEY_FAILS) && !strstr(workload.tags, "error"))
                fail_msg("%s:%d reads without verifying", name, step->statement->line);
        }
        checked++;
    }
    assert_true(checked > 100);
}

static unsigned random_below(unsigned bound)
{
    static uint64_t state = 20261225;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % bound;
}

static char *random_text(void)
{
    static const char *const pieces[] = {
        "a", "7", " ", "\t", "\"",       "\\",           "#",           "=", ":", ",", "(",
        ")", "+", "-", "$",  "\xC2\xA0", "\xE2\x80\x9C", "\xE2\x80\x9D"};
    char text[64] = "";
    for (unsigned left = random_below(6); left; left--)
        snprintf(text + strlen(text), 8, "%s", pieces[random_below(COUNT_OF(pieces))]);
    return xstrdup(text);
}

/* Any operation, with any text in its operands. */
static void add_random_statement(size_t nesting, bool may_open)
{
    unsigned op_count = 1;
    while (op_at(op_count))
        op_count++;
    const struct op *op;
    do
        op = op_at(random_below(op_count));
    while (!may_open && (op->flags & OP_BLOCK));
    struct statement *statement = ARRAY_APPEND(workload.statements, workload.statement_count);
    *statement = (struct statement){.op = op, .section = SECTION_LOOP, .nesting = nesting};
    const struct operand_spec *spec;
    for (size_t i = 0; (spec = op_operand_at(op, i)); i++)
        if (spec->key == KEY_TARGET || random_below(3) == 0)
            statement->operands[spec->key] =
                spec->kind == OPERAND_FLAG ? xstrdup("") : random_text();
    if (op->flags & OP_BLOCK)
        add_random_statement(nesting + 1, nesting < 3);
}

static void assert_same_statement(const struct statement *one, const struct statement *other,
                                  const char *text)
{
    bool same = one->op == other->op && one->nesting == other->nesting;
    for (size_t key = 0; key < KEY_TOTAL; key++)
        same &= one->operands[key] && other->operands[key]
                    ? strcmp(one->operands[key], other->operands[key]) == 0
                    : one->operands[key] == other->operands[key];
    if (!same)
        fail_msg("line %d changed:\n%s", other->line, text);
}

static void what_is_printed_parses_to_the_same(void **state)
{
    (void)state;
    for (int round = 0; round < 2000; round++) {
        release(NULL);
        workload =
            (struct workload){.loop_count = 1, .about = random_text(), .tags = random_text()};
        for (int i = 0; i < 3; i++)
            add_random_statement(0, true);
        char *text = printed(false);
        struct workload again;
        if (!workload_parse(&again, text, "again", &error))
            fail_msg("%s\n%s", error.cause, text);
        assert_string_equal(again.about, workload.about);
        assert_string_equal(again.tags, workload.tags);
        assert_int_equal(again.statement_count, workload.statement_count);
        for (size_t i = 0; i < again.statement_count; i++)
            assert_same_statement(&workload.statements[i], &again.statements[i], text);
        workload_free(&again);
        free(text);
    }
}

/* A line of one workload in the place of another's: nearly valid, so it reaches the checker. */
static void spliced_workloads_never_crash_the_checker(void **state)
{
    (void)state;
    const char *texts[1024];
    unsigned count = 0;
    for (const struct embedded_file *file = builtin_files; file->name && count < 1024; file++)
        if (strstr(file->name, WORKLOAD_EXTENSION))
            texts[count++] = file->text;
    if (!count)
        return;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        const char *host = texts[random_below(count)];
        const char *donor = random_below(2) ? host : texts[random_below(count)];
        const char *cut = strchr(host + random_below((unsigned)strlen(host)), '\n') + 1;
        const char *line = strchr(donor + random_below((unsigned)strlen(donor)), '\n') + 1;
        char *text = xasprintf("%.*s%.*s\n%s", (int)(cut - host), host, (int)strcspn(line, "\n"),
                               line, cut + (random_below(2) ? strcspn(cut, "\n") : 0));
        if (accepts(text))
            accepted++;
        else
            assert_int_equal(strncmp(error.cause, "my.soak:", 8), 0);
        free(text);
    }
    assert_in_range(accepted, 500, 4500);
}

static void a_stored_workload_keeps_its_lines_and_binary_files(void **state)
{
    (void)state;
    struct workload stored;
    assert_accepted("soak 1\n\n# comment\nloop:\n\n\n  finish\n");
    *ARRAY_APPEND(workload.files, workload.file_count) =
        (struct workload_file){xstrdup("a.spv"), memcpy(xcalloc(4, 1), "a\0b", 4), 3};
    json_t *json = workload_to_json(&workload);
    assert_true(workload_from_json(&stored, json, &error));
    assert_int_equal(stored.statements[0].line, 7);
    assert_int_equal(stored.files[0].size, 3);
    assert_memory_equal(stored.files[0].bytes, "a\0b", 3);
    workload_free(&stored);
    json_decref(json);
}

static void contents_must_have_the_size_of_their_buffer(void **state)
{
    (void)state;
    release(NULL);
    assert_true(workload_parse(&workload, LOOP "buffer b size=4 from=a.bin\n", "my.soak", &error));
    *ARRAY_APPEND(workload.files, workload.file_count) =
        (struct workload_file){xstrdup("a.bin"), xstrdup("abc"), 3};
    assert_false(plan_build(&plan, &workload, &error));
    assert_string_equal(error.cause, "my.soak:3: a.bin has 3 bytes, and 4 are needed");
}

static bool is_offered(const char *name, size_t nesting, const char *op_name)
{
    const struct op *op = op_find(op_name);
    for (size_t i = 0; i < plan.symbol_count; i++)
        if (strcmp(plan.symbols[i].name, name) == 0)
            return plan_offers(&plan, nesting, op, op_operand(op, KEY_TARGET), i);
    return false;
}

static void the_state_tells_which_steps_may_come_next(void **state)
{
    (void)state;
    assert_accepted("soak 1\nsetup:\nbuffer lasting size=4\nloop:\nuser_event gate\n"
                    "buffer whole size=8\nsubbuffer part of=whole size=4\nmark event=done\n"
                    "repeat 2:\n  buffer inner size=4\n");
    assert_true(is_offered("lasting", 0, "fill") && !is_offered("lasting", 0, "release"));
    assert_true(is_offered("part", 0, "release") && !is_offered("whole", 0, "release"));
    assert_true(is_offered("gate", 0, "signal") && !is_offered("gate", 0, "release"));
    assert_true(is_offered("done", 0, "wait") && !is_offered("done", 0, "signal"));
    assert_true(is_offered("inner", 1, "release") && !is_offered("inner", 0, "fill"));
    assert_true(is_offered("part", 1, "fill") && !is_offered("part", 1, "release"));
    assert_false(is_offered("done", 0, "profile") || is_offered("whole", 0, "unmap"));
}

static void the_reference_names_every_operation(void **state)
{
    (void)state;
    char *page = file_read_text(SOURCE_DIR "/docs/workloads.md", WORKLOAD_MAX_BYTES, &error);
    assert_non_null(page);
    for (size_t i = 0; op_at(i); i++) {
        char *spaced = xasprintf("`%s ", op_at(i)->name);
        char *alone = xasprintf("`%s`", op_at(i)->name);
        if (!strstr(page, spaced) && !strstr(page, alone))
            fail_msg("docs/workloads.md lacks '%s'", op_at(i)->name);
        free(spaced);
        free(alone);
    }
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_are_named_with_file_and_line),
        cmocka_unit_test(a_slip_of_the_pen_gets_a_suggestion),
        cmocka_unit_test(the_sketch_of_the_design_is_a_workload),
        cmocka_unit_test(expressions_become_linear),
        cmocka_unit_test(the_plan_knows_its_api_leaks_and_blocking),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(messy_files_read_like_clean_ones),
        cmocka_unit_test(built_in_workloads_release_what_they_create),
        cmocka_unit_test(what_is_printed_parses_to_the_same),
        cmocka_unit_test(spliced_workloads_never_crash_the_checker),
        cmocka_unit_test(a_stored_workload_keeps_its_lines_and_binary_files),
        cmocka_unit_test(contents_must_have_the_size_of_their_buffer),
        cmocka_unit_test(the_state_tells_which_steps_may_come_next),
        cmocka_unit_test(the_reference_names_every_operation),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
