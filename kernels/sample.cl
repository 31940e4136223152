__kernel void sample(__global uchar4 *out, __read_only image2d_t image, sampler_t sampler)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[at.y * get_global_size(0) + at.x] = convert_uchar4(read_imageui(image, sampler, at));
}
