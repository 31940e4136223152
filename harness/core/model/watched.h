/* What `soak watch` has seen of a program: the evidence that the judge's rules work from.
 * docs/journal.md says what each member means. */
#pragma once

#include "core/model/finding.h"

/* What a process has as it exits. `newly_mapped` is the bytes since its last samples. */
#define HOLDINGS_MEMBERS(M)                                                                        \
    M(NUMBER, heap)                                                                                \
    M(NUMBER, rss_anon)                                                                            \
    M(NUMBER, memory_files) M(NUMBER, fds) M(NUMBER, newly_mapped) M(NUMBER, objects)
DECLARE_MODEL(holdings, HOLDINGS_MEMBERS);

/* The program itself, each process that made an API call, and any other that died. */
#define WATCHED_PROCESS_MEMBERS(M)                                                                 \
    M(NUMBER, pid)                                                                                 \
    M(NUMBER, rank)                                                                                \
    M(TEXT, command)                                                                               \
    M(FLAG, is_program)                                                                            \
    M(TEXT, api)                                                                                   \
    M(TEXT, untraced)                                                                              \
    M(FLAG, used_device)                                                                           \
    M(FLAG, used_expected_device)                                                                  \
    M(TEXT, device)                                                                                \
    M(TEXT, executable)                                                                            \
    M(TEXT, driver)                                                                                \
    M(TEXT, tool)                                                                                  \
    M(TEXT, tool_library)                                                                          \
    M(NUMBER, calls)                                                                               \
    M(NUMBER, failed_calls)                                                                        \
    M(TEXT, failed_call)                                                                           \
    M(TEXT, error)                                                                                 \
    /* How it ended, unless that is a finding */                                                   \
    M(FLAG, has_ended)                                                                             \
    M(FLAG, was_asked_to_end)                                                                      \
    M(TEXT, signal)                                                                                \
    M(NUMBER, exit_status)                                                                         \
    M(NUMBER, iteration)                                                                           \
    M(NUMBER, stalled_seconds)                                                                     \
    M(NUMBER, unseen_seconds) /* silent before it was ended, while not all calls were traced */    \
    M(STRUCT, at_exit, holdings)
DECLARE_MODEL(watched_process, WATCHED_PROCESS_MEMBERS);

/* What one side has taken from the system past the heap, and not given back. */
#define TAKEN_MEMBERS(M) M(NUMBER, bytes) M(NUMBER, mappings) M(NUMBER, threads)
DECLARE_MODEL(taken, TAKEN_MEMBERS);

/* One loop of one process. Its index is the `worker` of its series, and `process` is an index too.
 */
#define WATCHED_PHASE_MEMBERS(M)                                                                   \
    M(NUMBER, process)                                                                             \
    M(NUMBER, pid)                                                                                 \
    M(FLAG, by_time)                                                                               \
    M(TEXT, marker)                                                                                \
    M(NUMBER, first_iteration)                                                                     \
    M(NUMBER, iterations)                                                                          \
    M(NUMBER, completed)                                                                           \
    M(NUMBER, seconds)                                                                             \
    M(NUMBER, calls_per_iteration)                                                                 \
    M(FLAG, launches)                                                                              \
    M(FLAG, queues_commands)                                                                       \
    M(FLAG, keeps_building)                                                                        \
    M(FLAG, was_left)                                                                              \
    M(FLAG, was_inner)                                                                             \
    M(FLAG, launches_follow)                                                                       \
    M(FLAG, has_waited)                                                                            \
    M(NUMBER, longest_without_wait)                                                                \
    M(NUMBER, libraries_gained)                                                                    \
    M(NUMBER, taken_since)                                                                         \
    M(STRUCT, taken_by_program, taken)                                                             \
    M(STRUCT, taken_by_driver, taken)                                                              \
    M(LIST, unreleased, leak_site)                                                                 \
    M(LIST, heap_sites, leak_site)
DECLARE_MODEL(watched_phase, WATCHED_PHASE_MEMBERS);
