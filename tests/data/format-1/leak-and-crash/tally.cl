__kernel void count(__global uint *counter)
{
    counter[get_global_id(0)] += 1;
}
