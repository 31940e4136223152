/* Which kernel a launch is of, and through which call the program launches that kernel. */
#pragma once

#include "inject/tracer/tracer.h"

/* Sets the call's kernel, and returns a hash of the name. With `may_be_inner` the call is the
 * driver's, and may lie inside a muted one of the runtime's: it then takes that one's name. */
uint64_t launches_identify(struct traced_call *call, const char *kernel, bool may_be_inner);

/* False once a kernel has been launched through two calls, which the driver's cannot tell apart. */
bool launches_have_one_way(void);
