/* OpenCL's work-item functions in CUDA's terms, for ci/make-ptx. */
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned long size_t;

#define SPECIAL(name, dimension)                                                                   \
    (size_t)(uint)((dimension) == 0   ? __nvvm_read_ptx_sreg_##name##_x()                          \
                   : (dimension) == 1 ? __nvvm_read_ptx_sreg_##name##_y()                          \
                                      : __nvvm_read_ptx_sreg_##name##_z())

#define get_global_id(d) (SPECIAL(ctaid, d) * SPECIAL(ntid, d) + SPECIAL(tid, d))
#define get_global_size(d) (SPECIAL(nctaid, d) * SPECIAL(ntid, d))
