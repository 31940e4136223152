/* A clock for budgets of time, which an idle program must not earn. */
#pragma once

/* It goes as the slower of the wall's clock and the process's own. For one thread at a time. */
double work_clock_seconds(void);
