/* What /proc/PID/stat says of a process, or of one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_stat {
    char name[64];
    char state; /* R, S, D, T, Z... */
    pid_t parent;
    unsigned threads;
    /* These two include its children that have ended. */
    double page_faults; /* minor ones */
    double ticks;       /* of processor time */
    uint64_t began;     /* never 0; it tells a process from a later one with its pid */
    int wait_status;    /* of a zombie, or -1 if the kernel does not say */
};

/* False if there is no such process. */
bool process_stat(pid_t pid, struct process_stat *stat);
bool thread_stat(pid_t pid, pid_t tid, struct process_stat *stat);

/* Its `began`, or 0 if it has ended. */
uint64_t process_start_time(pid_t pid);

/* The id under which /proc shows its memory and files: its own, or another thread's once the main
 * one has ended. */
pid_t process_living_thread(pid_t pid);

/* By a signal or a debugger. */
bool process_is_stopped(pid_t pid);
