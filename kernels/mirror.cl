__kernel void mirror(__global uint *out, __global const uint *in)
{
    size_t i = get_global_id(0);
    out[i] = in[get_global_size(0) - 1 - i];
}
