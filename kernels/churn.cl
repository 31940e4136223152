/* Enciphers each word and deciphers it again, then adds 1. One wrong integer or floating-point
 * operation on the way spoils the word. The floats are whole and below 2^24, so they are exact. */
#define MIX(x) ((x) * 0x9E3779B1u ^ (uint)((float)((x) >> 22) * (float)((x) & 1023u) + 5.0f))

__kernel void churn(__global uint *data, uint rounds)
{
    size_t i = get_global_id(0);
    uint left = data[i];
    uint right = 0;
    for (uint round = 0; round < rounds; round++) {
        right += MIX(left) + round;
        left ^= MIX(right);
    }
    for (uint round = rounds; round-- > 0;) {
        left ^= MIX(right);
        right -= MIX(left) + round;
    }
    data[i] = left + right + 1;
}
