/* What step_number gives for `kind` and `mode` of the core and OpenCL operations. Each enumeration
 * is in the order of its descriptor's choices. */
#pragma once

#include "workload/plan.h"

enum { BUFFER_PLAIN, BUFFER_PROPERTIES, BUFFER_HOST_ALLOCATED, BUFFER_HOST_POINTER };
enum { CREATE_PLAIN, CREATE_PROPERTIES, CREATE_LEGACY }; /* a queue, image or sampler */
enum { QUEUE_IN_ORDER, QUEUE_OUT_OF_ORDER, QUEUE_PROFILING };
enum { CONTEXT_PLAIN, CONTEXT_FROM_TYPE };
enum { LAUNCH_RANGE, LAUNCH_TASK };
enum { TRANSFER_LINEAR, TRANSFER_RECT };
enum { ORDER_PLAIN, ORDER_LEGACY }; /* a marker or barrier */
enum { SVM_COARSE, SVM_FINE };
enum { MAP_READ_WRITE, MAP_READ, MAP_WRITE, MAP_INVALIDATE };
enum { MIGRATE_TO_DEVICE, MIGRATE_TO_HOST };
enum { SIGNAL_COMPLETE, SIGNAL_ERROR };
enum { PROGRAM_SOURCE, PROGRAM_IL, PROGRAM_BINARY, PROGRAM_BUILT_IN };
enum { BUILD_EXECUTABLE, BUILD_OBJECT };
enum { BUILD_WAIT, BUILD_CALLBACK };
enum { EXTRACT_NAMED, EXTRACT_ALL };

/* Refuses a range of a target that is an image. */
bool check_whole_image(struct plan *plan, struct step *step, struct error *error);
