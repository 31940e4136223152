/* An OpenCL driver that crashes or hangs as soon as the loader opens it. */
#include <signal.h>
#include <unistd.h>

static __attribute__((constructor)) void break_down(void)
{
    if (CRASHES)
        raise(SIGSEGV);
    for (;;)
        pause();
}
