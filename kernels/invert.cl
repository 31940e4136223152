/* Moves each word to the other end of another buffer, with every bit flipped. */
__kernel void invert(__global uint *out, __global const uint *in)
{
    size_t i = get_global_id(0);
    out[i] = ~in[get_global_size(0) - 1 - i];
}
