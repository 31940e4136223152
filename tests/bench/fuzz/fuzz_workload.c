/* Whatever parses must be checkable, and must print as text that parses to the same. */
#include "fuzz.h"

#include "core/base/files.h"
#include "workload/plan.h"

#include <stdlib.h>
#include <string.h>

static void check_round_trip(const struct workload *workload)
{
    struct error error;
    struct workload again;
    char *first = workload_text(workload, false);
    if (!workload_parse(&again, first, "printed", &error))
        abort();
    char *second = workload_text(&again, false);
    if (strcmp(first, second) != 0)
        abort();
    workload_free(&again);
    free(first);
    free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct workload workload;
    struct plan plan;
    char *text = text_normalise((const char *)data, size);
    if (text && workload_parse(&workload, text, "fuzz.soak", &error)) {
        if (plan_build(&plan, &workload, &error))
            plan_free(&plan);
        check_round_trip(&workload);
        workload_free(&workload);
    }
    free(text);
    return 0;
}
