/* A stand-in for the Xeon Phi's mic_server: it answers each request on a Unix socket, leaks BYTES
 * with each from request LEAK_FROM on, and dies of request DIE_AT (never if 0). Each client's
 * requests are counted from 1. With MIC_SERVER_ONCE set it leaves when its first client does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Whether the client asked anything. */
static int serve(int client, long leak_from, size_t bytes, long die_at)
{
    static void *volatile newest;
    char byte;
    long request = 1;
    for (; recv(client, &byte, 1, 0) == 1; request++) {
        if (request == die_at)
            _exit(1);
        if (request >= leak_from && bytes > 2 * sizeof newest) {
            /* The allocator adds a header, and rounds up. */
            size_t size = bytes - sizeof newest;
            void **block = memset(malloc(size), 1, size);
            *block = newest;
            newest = block;
        }
        send(client, &byte, 1, MSG_NOSIGNAL);
    }
    close(client);
    return request > 1;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: mic_server SOCKET LEAK_FROM BYTES DIE_AT\n", stderr);
        return 2;
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 8) != 0) {
        perror(argv[1]);
        return 1;
    }
    puts("listening");
    fflush(stdout);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;)
        if (serve(client, strtol(argv[2], NULL, 10), strtoul(argv[3], NULL, 10),
                  strtol(argv[4], NULL, 10)) &&
            getenv("MIC_SERVER_ONCE"))
            return 0;
    return 1;
}
