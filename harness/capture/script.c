#include "capture/script.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 16 };

static bool translate(struct script *script, entry_pointer entry, enum section section);

static struct statement begin(const char *op, enum section section, const struct actor *target)
{
    struct statement statement = {.op = op_find(op), .section = section};
    if (target)
        statement_set(&statement, KEY_TARGET, "%s", target->name);
    return statement;
}

static void add(struct script *script, struct statement statement)
{
    struct workload *workload = script->workload;
    (void)ARRAY_APPEND(workload->statements, workload->statement_count);
    size_t last = workload->statement_count - 1;
    size_t at = statement.section == SECTION_SETUP ? script->setup_count++ : last;
    memmove(&workload->statements[at + 1], &workload->statements[at],
            (last - at) * sizeof statement);
    workload->statements[at] = statement;
}

static void refer(struct statement *statement, enum key key, const struct actor *actor)
{
    if (actor && *actor->name)
        statement_set(statement, key, "%s", actor->name);
}

static struct actor *actor_of(const struct script *script, log_ref ref)
{
    struct actor *actor = &script->actors[ref % LOG_OBJECTS];
    return ref % LOG_OBJECTS && actor->ref == ref ? actor : NULL;
}

/* It is known from now on, but exists only once its statement has been added. */
static struct actor *introduce(struct script *script, log_ref ref, enum object_type type,
                               entry_pointer creator, enum section section)
{
    if (!(ref % LOG_OBJECTS) || type >= OBJECT_TYPE_TOTAL || script->actors[ref % LOG_OBJECTS].ref)
        return NULL;
    struct actor *actor = &script->actors[ref % LOG_OBJECTS];
    *actor = (struct actor){
        .ref = ref, .creator = creator, .type = type, .in_loop = section == SECTION_LOOP};
    return actor;
}

static void christen(struct script *script, struct actor *actor)
{
    snprintf(actor->name, sizeof actor->name, "%s%u",
             actor->type == OBJECT_SVM ? "shared" : object_type_name(actor->type),
             ++script->numbers[actor->type]);
}

static void bring_to_life(struct script *script, struct actor *actor)
{
    if (!actor)
        return;
    actor->exists = true;
    if (actor->in_loop)
        *ARRAY_APPEND(script->cast, script->cast_count) = actor;
}

static bool is_a_target(const struct period *period, log_ref ref)
{
    for (size_t i = period->first; i < period->end; i++)
        if (period->entries[i]->target == ref)
            return true;
    return false;
}

/* The first context and plain queue of set-up are those that every workload is given. */
static bool is_given(struct script *script, entry_pointer object)
{
    struct actor **own = NULL;
    if (object->type == OBJECT_CONTEXT)
        own = &script->own_context;
    if (object->type == OBJECT_QUEUE && object->op && !object->mode && script->own_context &&
        object->home == script->own_context->ref && !is_a_target(script->period, object->created))
        own = &script->own_queue;
    if (!own || *own)
        return false;
    *own = introduce(script, object->created, object->type, object, SECTION_SETUP);
    bring_to_life(script, *own);
    return true;
}

/* What happened to an object between its creation and the loop. */
static void prepare(struct script *script, const struct actor *actor)
{
    entry_pointer object = actor->creator;
    if (object->flags & (LOG_BUILDS | LOG_COMPILES)) {
        struct statement build = begin("build", SECTION_SETUP, actor);
        if (!(object->flags & LOG_BUILDS))
            statement_set(&build, KEY_KIND, "object");
        script_add_text(script, &build, object);
        add(script, build);
    }
    if (actor->type == OBJECT_SVM && script->launches && object->size % 4 == 0 &&
        actor_of(script, object->home) == script->own_context) {
        struct statement write = begin("write", SECTION_SETUP, actor);
        script_add_values(script, &write,
                          &(struct log_entry){.target = actor->ref, .size = object->size});
        add(script, write);
    }
}

struct actor *script_need(struct script *script, log_ref ref)
{
    entry_pointer object = log_object(script->log, ref);
    if (!actor_of(script, ref) && object && object->type != OBJECT_MAPPING &&
        script->depth < MAX_DEPTH) {
        script->depth++;
        script_need(script, object->home);
        if (!is_given(script, object) && translate(script, object, SECTION_SETUP))
            prepare(script, actor_of(script, ref));
        script->depth--;
    }
    struct actor *actor = actor_of(script, ref);
    return actor && actor->exists ? actor : NULL;
}

static void settle(struct script *script, const struct actor *queue)
{
    for (size_t i = 0; i < script->cast_count; i++)
        if (script->cast[i]->busy_on == queue)
            script->cast[i]->busy_on = NULL;
}

/* A workload may not free host memory that a command could be using, however the program knew. */
static void finish_before_freeing(struct script *script, const struct actor *actor)
{
    if (!actor->busy_on ||
        (actor->type != OBJECT_SVM &&
         strcmp(log_text(script->log, actor->creator->kind), "host_pointer") != 0))
        return;
    struct statement finish = begin("finish", SECTION_LOOP, NULL);
    refer(&finish, KEY_ON, actor->busy_on);
    add(script, finish);
    omit(script->period->omitted, "The workload adds a finish before it releases %s.", actor->name);
    settle(script, actor->busy_on);
}

static void release(struct script *script, struct actor *actor);

static void retire(struct script *script, struct actor *actor)
{
    actor->exists = false;
    if (actor->lender && !--actor->lender->borrowers && actor->lender->release_is_due)
        release(script, actor->lender);
}

static void release(struct script *script, struct actor *actor)
{
    actor->release_is_due = true;
    if (actor->borrowers || !actor->exists)
        return;
    for (size_t i = 0; actor->type == OBJECT_QUEUE && i < script->cast_count; i++)
        if (script->cast[i]->busy_on == actor && script->cast[i]->exists)
            finish_before_freeing(script, script->cast[i]);
    finish_before_freeing(script, actor);
    if (actor->unsignalled)
        add(script, begin("signal", SECTION_LOOP, actor));
    add(script, begin("release", SECTION_LOOP, actor));
    retire(script, actor);
}

static struct actor *awaited(struct script *script, entry_pointer entry, size_t index)
{
    struct actor *event = actor_of(script, log_item(script->log, entry, index)->object);
    if (event && event->exists)
        return event;
    omit(script->period->omitted, "%s does not wait for an event from outside its iteration.",
         log_text(script->log, entry->call));
    return NULL;
}

static void add_wait_list(struct script *script, struct statement *statement, entry_pointer entry)
{
    for (size_t i = 0; i < entry->wait_count && i < LOG_MAX_WAITS; i++) {
        const struct actor *event = awaited(script, entry, i);
        const char *list = statement->operands[KEY_AFTER];
        if (event && !op_operand(statement->op, KEY_AFTER))
            add(script, begin("wait", SECTION_LOOP, event));
        else if (event)
            statement_set(statement, KEY_AFTER, "%s%s%s", list ? list : "", list ? "," : "",
                          event->name);
    }
}

struct roles {
    struct actor *target, *other, *home, *created, *event;
};

static const char *cast_roles(struct script *script, entry_pointer entry, struct roles *roles)
{
    if (entry->flags & LOG_RELEASES) {
        const struct actor *known = actor_of(script, entry->target);
        if (!known || !known->in_loop)
            return "its object is from outside the iteration";
    }
    roles->home = script_need(script, entry->home);
    roles->target = script_need(script, entry->target);
    roles->other = script_need(script, entry->other);
    if ((entry->home && !roles->home) || (entry->target && !roles->target) ||
        (entry->other && !roles->other))
        return "it uses an object that is not captured";
    if (roles->target && !*roles->target->name)
        return "the workload cannot name its own context";
    if (roles->created)
        christen(script, roles->created);
    if (roles->event)
        christen(script, roles->event);
    return NULL;
}

static void add_roles(struct statement *statement, entry_pointer entry, const struct roles *roles)
{
    const struct op *op = statement->op;
    refer(statement, KEY_TARGET, roles->target);
    refer(statement, roles->target ? KEY_TO : KEY_TARGET, roles->created);
    refer(statement, op_operand(op, KEY_OF) ? KEY_OF : KEY_TO, roles->other);
    refer(statement, op_operand(op, KEY_ON) ? KEY_ON : KEY_IN, roles->home);
    refer(statement, KEY_EVENT, roles->event);
    if ((entry->flags & LOG_ASYNC) && op_operand(op, KEY_ASYNC))
        statement_set(statement, KEY_ASYNC, "%s", "");
}

static void occupy(struct actor *actor, struct actor *queue)
{
    if (actor)
        actor->busy_on = queue;
}

static void follow(struct script *script, const struct op *op, entry_pointer entry,
                   const struct roles *roles)
{
    bring_to_life(script, roles->created);
    bring_to_life(script, roles->event);
    if (roles->created) {
        roles->created->unsignalled = roles->created->type == OBJECT_EVENT;
        struct actor *lender = roles->target  ? roles->target
                               : roles->other ? roles->other
                                              : roles->home;
        if ((op->flags & OP_BORROWS) && (roles->created->lender = lender))
            lender->borrowers++;
    }
    if (op->flags & OP_ENQUEUES) {
        occupy(roles->target, roles->home);
        occupy(roles->other, roles->home);
        for (size_t i = 0; i < entry->argument_count; i++)
            occupy(actor_of(script, log_item(script->log, entry, entry->wait_count + i)->object),
                   roles->home);
    }
    if (!strcmp(op->name, "finish"))
        settle(script, roles->home);
    if (roles->target && !strcmp(op->name, "signal"))
        roles->target->unsignalled = false;
    if (roles->target && (entry->flags & LOG_RELEASES))
        retire(script, roles->target);
}

static const char *compose(struct script *script, struct statement *statement, entry_pointer entry,
                           struct roles *roles)
{
    if (entry->flags & LOG_FAILED)
        return "it failed";
    if (!statement->op)
        return entry->loss ? log_text(script->log, entry->loss) : "no operation stands for it";
    const char *problem = cast_roles(script, entry, roles);
    if (problem)
        return problem;
    add_roles(statement, entry, roles);
    problem = script_add_values(script, statement, entry);
    if (!problem)
        add_wait_list(script, statement, entry);
    return problem;
}

static bool translate(struct script *script, entry_pointer entry, enum section section)
{
    const char *call = log_text(script->log, entry->call);
    struct statement statement = begin(log_text(script->log, entry->op), section, NULL);
    struct roles roles = {.created = introduce(script, entry->created, entry->type, entry, section),
                          .event = introduce(script, entry->event, OBJECT_EVENT, entry, section)};
    const char *problem = compose(script, &statement, entry, &roles);
    if (problem)
        omit(script->period->omitted, "%s is left out: %s.", call, problem);
    else if (entry->loss)
        omit(script->period->omitted, "%s: %s.", call, log_text(script->log, entry->loss));
    if (problem || !strcmp(statement.op->name, "wait")) {
        statement_clear(&statement);
        return false;
    }
    add(script, statement);
    follow(script, statement.op, entry, &roles);
    return roles.created != NULL;
}

static bool is_released_in_loop(const struct period *period, log_ref ref)
{
    for (size_t i = period->first; i < period->loop_end; i++)
        if (period->entries[i]->target == ref && (period->entries[i]->flags & LOG_RELEASES))
            return true;
    return false;
}

/* So the workload never leaks by itself, and what grows when it runs is the driver's. */
static void release_the_rest(struct script *script)
{
    for (size_t i = script->cast_count; i-- > 0;) {
        struct actor *actor = script->cast[i];
        if (!actor->exists)
            continue;
        omit(script->period->omitted,
             is_released_in_loop(script->period, actor->ref)
                 ? "The program releases the %s from %s in a later iteration, and the workload in "
                   "the same."
                 : "The program's loop does not release the %s from %s. The workload does.",
             object_type_name(actor->type), log_text(script->log, actor->creator->call));
        release(script, actor);
    }
}

void script_write(struct workload *workload, const struct period *period)
{
    *workload = (struct workload){.loop_count = 1};
    struct script script = {.period = period,
                            .log = period->log,
                            .workload = workload,
                            .actors = xcalloc(LOG_OBJECTS, sizeof *script.actors)};
    for (size_t i = period->first; i < period->end; i++)
        script.launches |= period->entries[i]->argument_count > 0;
    for (size_t i = period->first; i < period->end; i++) {
        entry_pointer entry = period->entries[i];
        struct actor *target = actor_of(&script, entry->target);
        if (strcmp(log_text(script.log, entry->op), "release") != 0)
            translate(&script, entry, SECTION_LOOP);
        else if (target && target->in_loop) /* release_the_rest makes up for the others */
            release(&script, target);
    }
    release_the_rest(&script);
    free(script.actors);
    free(script.cast);
}
