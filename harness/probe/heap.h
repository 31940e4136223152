/* The exact heap of this process. Linking this in wraps malloc and its kin, for drivers too. */
#pragma once

/* The usable size of all live blocks. Exact while no other thread allocates. */
double heap_live_bytes(void);

/* The C library's own figure, which also covers a library that bypasses our wrappers
 * (RTLD_DEEPBIND). It walks the free chunks, which can take milliseconds. NAN if unknown. */
double heap_libc_bytes(void);
