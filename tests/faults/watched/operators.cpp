/* Prints how often its new-handler ran before bad_alloc. With OWN it has an operator new and
 * delete, which the C++ library's other forms must reach, and prints their calls too. */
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

static void give_up()
{
    handled++;
    std::set_new_handler(nullptr);
}

int main()
{
    operator delete[](operator new[](8));
    operator delete(operator new(0, std::nothrow), std::size_t{0});
    int own = calls;
    std::set_new_handler(give_up);
    try {
        std::printf("%p\n", operator new(std::size_t{1} << 62, std::align_val_t{64}));
    } catch (const std::bad_alloc &) {
        std::printf("%d %d\n", handled, own);
    }
}
