/* Writes one iteration, and the set-up of the objects that it uses, as a workload. */
#pragma once

#include "capture/period.h"
#include "workload/workload.h"

/* An object of the program, as the workload has it. */
struct actor {
    log_ref ref;
    entry_pointer creator;
    enum object_type type;
    char name[24]; /* "" for the context and the queue that a workload has anyway */
    bool exists, in_loop;
    bool unsignalled;    /* a user event */
    bool release_is_due; /* and waits for its borrowers */
    size_t borrowers;    /* objects that must be released first */
    struct actor *lender;
    struct actor *busy_on; /* a queue with a command that may still be using it */
};

struct script {
    const struct period *period;
    const struct log *log;
    struct workload *workload;
    struct actor *actors; /* by slot */
    struct actor **cast;  /* those of the loop, in the order of their creation */
    size_t cast_count, setup_count, depth;
    unsigned numbers[OBJECT_TYPE_TOTAL];
    struct actor *own_context, *own_queue;
    bool launches; /* some kernel may need the contents of memory */
};

/* The workload is unchecked, and its statements have no lines. */
void script_write(struct workload *workload, const struct period *period);

void statement_set(struct statement *statement, enum key key, const char *format, ...)
    PRINTF_LIKE(3);
void statement_clear(struct statement *statement);

/* The object, after adding to set-up what creates it. NULL if the workload cannot have it. */
struct actor *script_need(struct script *script, log_ref ref);

/* The operands that are not objects, and a launch's arguments. NULL, or why there can be none. */
const char *script_add_values(struct script *script, struct statement *statement,
                              entry_pointer entry);

/* Options or a name, on one line. */
void script_add_text(struct script *script, struct statement *statement, entry_pointer entry);
