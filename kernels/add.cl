__kernel void add(__global uint *data, uint amount)
{
    data[get_global_id(0)] += amount;
}
