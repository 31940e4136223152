/* For LD_PRELOAD: no sync returns while the file named by STALLED_DISK exists. */
#include <stdlib.h>
#include <unistd.h>

int fdatasync(int fildes)
{
    const char *flag = getenv("STALLED_DISK");
    while (flag && access(flag, F_OK) == 0)
        usleep(10000);
    return fsync(fildes);
}
