// Leaves two std::threads running, and carries an exception through a join and out of a thread.
#include <future>
#include <stdexcept>
#include <thread>
#include <unistd.h>

namespace app
{
template <typename Count> struct Pool {
    __attribute__((noinline)) static void grow(Count count)
    {
        for (volatile Count i = 0; i < count; i = i + 1)
            std::thread([] { pause(); }).detach(); // line: grow
    }
};
} // namespace app

namespace
{
struct Local {
    static void start()
    {
        app::Pool<int>::grow(2);
        __asm__ volatile("");
    }
};
} // namespace

int main()
{
#ifdef EXTRA_LAMBDA
    [] {}();
#endif
    [] { Local::start(); }();
    try {
        std::async(std::launch::async, [] { throw std::runtime_error("thrown"); }).get();
    } catch (const std::runtime_error &) {
        return 0;
    }
    return 1;
}
