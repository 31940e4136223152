/* No driver at all: what is left of an iteration is the cost of the harness. */
#include "backends/backend.h"

#include "workload/pattern.h"

static json_t *sources(void)
{
    return json_pack("[{ss}]", "name", "null");
}

static bool list(json_t *listing, struct error *error)
{
    (void)error;
    json_array_append_new(json_object_get(listing, "devices"),
                          json_pack("{ss ss ss ss}", "name", "null device", "type", "null",
                                    "platform", "no driver", "driver_version", SOAK_VERSION));
    return true;
}

static bool nothing(struct lane *lane)
{
    flight_enter(lane->flight, 0);
    flight_leave(lane->flight);
    return true;
}

static bool open_device(struct lane *lane, const json_t *device)
{
    (void)device;
    return nothing(lane);
}

/* Gives a read what it expects, so that the cost of verifying it is measured too. */
static bool run(struct lane *lane, const struct step *step)
{
    if (step_given(step, KEY_FAILS))
        return lane_fail(lane, step->operand[KEY_FAILS]->text, NULL);
    if (step->op->flags & OP_RECEIVES)
        pattern_fill(lane->staging, step->bytes / 4, step->operand[KEY_EXPECT]->value,
                     lane->iteration);
    return nothing(lane);
}

const struct backend null_backend = {
    .name = "null",
    .call_names = (const char *const[]){"null"},
    .call_count = 1,
    .variables = (const char *const[]){NULL},
    .sources = sources,
    .list = list,
    .open = open_device,
    .close = nothing,
    .open_lane = nothing,
    .close_lane = nothing,
    .drain = nothing,
    .families = (const struct backend_op *const[]){NULL},
    .fallback = &(const struct backend_op){.name = "any", .run = run},
};
