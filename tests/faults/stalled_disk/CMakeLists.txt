add_library(stalled_disk MODULE stalled_disk.c)
