__kernel void mixed(__global uint *out, ulong wide, float real, __local uint *scratch, uint bytes)
{
    scratch[get_local_id(0)] = (uint)(wide >> 32) + (uint)(2 * real) + bytes;
    out[4 * get_global_id(1) + get_global_id(0)] = scratch[get_local_id(0)];
}
