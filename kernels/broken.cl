__kernel void broken(__global uint *out)
{
    out[0] = undeclared_on_purpose;
}
