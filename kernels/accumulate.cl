__kernel void accumulate(__global uint *sum, __global const uint *in)
{
    size_t i = get_global_id(0);
    sum[i] += in[i];
}
