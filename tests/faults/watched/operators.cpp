/* Prints how often its new-handler ran before bad_alloc. With OWN it has an operator new and
 * delete, which the C++ library's other forms must reach, and prints their calls too. With
 * OWN_MALLOC they must reach its malloc and free. */
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>

static int handled, calls;

#ifdef OWN
void *operator new(std::size_t size)
{
    calls++;
    return std::malloc(size);
}

void operator delete(void *block) noexcept
{
    calls++;
    std::free(block);
}
#endif

#ifdef OWN_MALLOC
extern "C" void *malloc(std::size_t size) noexcept
{
    calls++;
    void *block = nullptr;
    return posix_memalign(&block, alignof(std::max_align_t), size) == 0 ? block : nullptr;
}

extern "C" void free(void *) noexcept
{
    calls++;
}
#endif

static void give_up()
{
    handled++;
    std::set_new_handler(nullptr);
}

int main()
{
    calls = 0;
    operator delete[](operator new[](8));
    operator delete (operator new(0, std::nothrow), std::size_t{0});
    int own = calls;
    std::set_new_handler(give_up);
    try {
        std::printf("%p\n", operator new (std::size_t{1} << 62, std::align_val_t{64}));
    } catch (const std::bad_alloc &) {
        std::printf("%d %d\n", handled, own);
    }
}
