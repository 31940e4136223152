/* Finds the library and offset of each address of a stack, while the libraries are still loaded. */
#include "inject/flight/flight.h"

#include <string.h>
#include <unistd.h>

static int locate_frames(struct dl_phdr_info *library, size_t size, void *opaque)
{
    (void)size;
    struct flight_stack *stack = opaque;
    for (struct flight_frame *frame = stack->frames; frame < stack->frames + stack->depth;
         frame++) {
        for (size_t i = 0; i < library->dlpi_phnum; i++) {
            const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
            uint64_t offset = frame->address - library->dlpi_addr;
            if (segment->p_type != PT_LOAD || offset - segment->p_vaddr >= segment->p_memsz)
                continue;
            const char *name = library->dlpi_name;
            if (*name ||
                readlink("/proc/thread-self/exe", frame->library, sizeof frame->library - 1) < 0)
                memcpy(frame->library, name, strnlen(name, sizeof frame->library - 1));
            frame->offset = offset;
            library_build_id(library, frame->build_id);
        }
    }
    return 0;
}

void flight_stack_fill(struct flight_stack *stack, void *const *addresses, size_t count)
{
    for (stack->depth = 0; stack->depth < count && stack->depth < FLIGHT_FRAMES; stack->depth++)
        stack->frames[stack->depth] =
            (struct flight_frame){.address = (uintptr_t)addresses[stack->depth]};
    dl_iterate_phdr(locate_frames, stack);
}
