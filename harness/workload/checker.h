/* What check.c (lifetimes and blocks) and operands.c (one operand's text) share. */
#pragma once

#include "workload/plan.h"

struct lifetime {
    int released_at;       /* the line, or 0 while it lives */
    size_t scope;          /* the section or block that created it */
    size_t launching_loop; /* 1 + the loop that sets this kernel's arguments */
};

struct checker {
    struct plan *plan;
    struct error *error;
    struct lifetime *lifetimes; /* one for each symbol */
    size_t lifetime_count;
    size_t scope; /* 0 for set-up and teardown, which run once */
};

#define REFUSE(checker, ...) error_set((checker)->error, STATUS_USAGE, __VA_ARGS__)

/* Looks up, creates or releases the object `name`, as `spec` says. */
bool checker_object(struct checker *checker, const struct step *step,
                    const struct operand_spec *spec, const char *name, size_t *object);

bool checker_operand(struct checker *checker, struct step *step, const struct operand_spec *spec,
                     const char *text, struct operand *operand);

/* The rules between steps (relations.c), for a plan whose steps are each valid. Sets plan->api. */
bool check_relations(struct plan *plan, struct error *error);
