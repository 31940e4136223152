__kernel void scale(__global uint *out, __global const uint *in, uint factor)
{
    size_t i = get_global_id(0);
    out[i] = in[i] * factor;
}
