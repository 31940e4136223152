/* Preloaded into a client of pocld, it holds each reply back until the thread that sent the request
 * has done with it. That thread stores a time in the request after the write, and then takes a
 * lock. By then the caller may have returned, and the request was on its stack. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static pthread_rwlock_t sending = PTHREAD_RWLOCK_INITIALIZER;
static _Thread_local bool is_sending;

static void begin_sending(int fd)
{
    int value;
    socklen_t size = sizeof value;
    if (!is_sending && getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &value, &size) == 0)
        is_sending = pthread_rwlock_rdlock(&sending) == 0;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    begin_sending(fd);
    return NEXT(write)(fd, buf, n);
}

ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    begin_sending(fd);
    return NEXT(writev)(fd, iovec, count);
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (is_sending)
        pthread_rwlock_unlock(&sending);
    is_sending = false;
    return NEXT(pthread_mutex_lock)(mutex);
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    int ready = NEXT(poll)(fds, nfds, timeout);
    if (!is_sending && pthread_rwlock_wrlock(&sending) == 0)
        pthread_rwlock_unlock(&sending);
    return ready;
}
