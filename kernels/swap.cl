/* Each work-item of a group of two takes the other's word, through local memory. */
__kernel void swap(__global uint *data, __local uint *pair)
{
    pair[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = pair[1 - get_local_id(0)];
}
