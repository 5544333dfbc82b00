// Exceptions, cancellation and overloads under `grapnel trace`. Prints how many destructors ran, and what was caught.
#include <cstdio>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

#define TRACED __attribute__((weak, noinline))

static volatile int destroyed, caught;

namespace shop
{
struct guard {
    TRACED ~guard();
};

guard::~guard()
{
    destroyed = destroyed + 1;
}

TRACED void fail(int depth)
{
    guard held;
    if (depth == 0)
        throw std::runtime_error("no");
    fail(depth - 1);
}

TRACED void after(int count)
{
    caught = caught + count;
}

TRACED void after(double count)
{
    caught = caught + static_cast<int>(count);
}

TRACED void *sleeper(void *unused)
{
    guard held;
    while (sleep(100) == 0)
        continue;
    return unused;
}
} // namespace shop

int main()
{
    for (int i = 0; i < 50; i++) {
        try {
            shop::fail(2);
        } catch (const std::runtime_error &) {
            shop::after(1);
        }
    }
    shop::after(1.0);
    pthread_t thread;
    pthread_create(&thread, nullptr, shop::sleeper, nullptr);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    std::printf("%d %d\n", destroyed, caught);
}
