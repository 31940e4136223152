#ifndef VALUE
#define VALUE 7
#endif

__kernel void stamp(__global uint *out)
{
    out[get_global_id(0)] = VALUE;
}
