/* Another user of the mock's first GPU. It obeys lines of standard input, and answers each:
 *   hold BYTES     has that much device memory
 *   orphan BYTES   adds to the memory that no process holds
 *   xid NUMBER     raises that Xid */
#include "tests/faults/mock_cuda/gpu_state.h"

static bool hold(const struct mock_machine *machine, uint64_t bytes)
{
    /* From the far end, where the mock libcuda does not look first. */
    static struct mock_client *own;
    for (int client = MOCK_CLIENTS - 1; !own && client >= 0; client--) {
        struct flock lock = mock_client_lock(client);
        if (fcntl(machine->fd, F_OFD_SETLK, &lock) == 0)
            own = &machine->state->clients[client];
    }
    if (!own)
        return false;
    own->gpu = 0;
    own->bytes = bytes;
    own->pid = getpid();
    return true;
}

int main(void)
{
    struct mock_machine machine = mock_machine_open();
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t number = strtoull(line + strcspn(line, " "), NULL, 0);
        if (strncmp(line, "orphan ", 7) == 0)
            machine.state->orphaned[0] += number;
        else if (strncmp(line, "xid ", 4) == 0)
            mock_raise_xid(&machine, 0, (int)number);
        else if (strncmp(line, "hold ", 5) != 0 || !hold(&machine, number))
            return 1;
        puts("done");
        fflush(stdout);
    }
    return 0;
}
