/* A workload in the making. generator.c decides what it gets, compose.c chooses a statement's
 * operands, and sketch.c adds the statement if it is sound. */
#pragma once

#include "workload/generator/generator.h"

enum {
    SKETCH_STATEMENTS = 96,
    /* From this depth of steps that are added for the sake of another, only remedies are added. */
    SKETCH_TOO_DEEP = 4,
};

struct sketch {
    struct generator *generator;
    struct run_shape shape;
    uint64_t random;
    uint64_t salt;         /* decides which features this workload leaves out */
    unsigned share_of_ops; /* in per cent */
    bool may_be_slow;
    uint64_t usual_size;
    size_t names, recursion;

    struct workload workload;
    struct plan plan; /* of all its statements */
    size_t setup_count;
    const struct op *block; /* the one that is open, or NULL */
    bool block_in_setup;
    size_t block_length;
};

uint64_t hash_of(uint64_t before, const char *text);
uint64_t sketch_below(struct sketch *sketch, uint64_t limit);
#define CHANCE(sketch, percent) (sketch_below(sketch, 100) < (percent))
#define PICK(sketch, ...)                                                                          \
    ((const uint64_t[]){                                                                           \
        __VA_ARGS__}[sketch_below(sketch, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))])

/* Whether this workload has the feature that the hash stands for, as `percent` of all do. */
bool sketch_has(const struct sketch *sketch, uint64_t feature, unsigned percent);
bool sketch_has_op(const struct sketch *sketch, const struct op *op);
/* Whether it could have the operation, were that not left out by chance. */
bool sketch_may_have_op(const struct sketch *sketch, const struct op *op);
bool sketch_op_is_slow(const struct sketch *sketch, const struct op *op);

/* The latest of that name, or NULL. */
const struct symbol *sketch_symbol(const struct sketch *sketch, const char *name);
bool sketch_offers(const struct sketch *sketch, const struct op *op,
                   const struct operand_spec *spec, size_t symbol);

/* Takes the statement. It goes to the end of set-up, or else of the loop or the open block, after
 * any steps that make it sound. With `wants_news` it must cover a rare combination. */
bool sketch_add(struct sketch *sketch, struct statement statement, bool wants_news);
/* A statement with at most one operand. `name` may be NULL. */
bool sketch_add_plain(struct sketch *sketch, const char *op, enum key key, const char *name);
/* Releases an object of set-up and creates it again. */
bool sketch_renew(struct sketch *sketch, size_t symbol);
/* Removes statements, and builds the plan again. */
void sketch_cut(struct sketch *sketch, size_t first, size_t count);

/* What a statement is asked to have. Each may be NULL. */
struct wishes {
    const char *target, *context;
    const uint64_t *offset;
};

/* Adds a statement of this operation with random operands, and the objects that it needs. */
bool compose(struct sketch *sketch, const struct op *op, struct wishes wishes);
/* The same for a block, whose own statement is ready. In generator.c. */
bool compose_block(struct sketch *sketch, struct statement statement);

/* Adds reads of what the steps from this one on have stored. */
void read_back(struct sketch *sketch, size_t first_step);

/* How many of the step's combinations are new or rare. With `marks` they are counted. */
size_t coverage_of(struct generator *generator, struct run_shape shape, const struct plan *plan,
                   const struct step *step, bool marks);
