// Faults in a function's first instructions, which tracing moves. Each becomes an exception, after its stack is
// printed.
#include <csignal>
#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>

#define TRACED extern "C" __attribute__((weak, noinline))

TRACED int first_instruction(const int *pointer)
{
    return pointer[0] * pointer[1] + 7;
}

TRACED int after_a_branch(const int *pointer, int is_wanted)
{
    return __builtin_expect(is_wanted, 1) ? *pointer : 3;
}

TRACED int in_a_call(int (*const *table)())
{
    return (*table)() + 1;
}

TRACED int catches_its_own(const int *pointer)
{
    try {
        return *pointer; // NOLINT(clang-analyzer-core.NullDereference): what is tested
    } catch (int) {
        return 5;
    }
}

static void on_fault(int)
{
    void *frames[32];
    Dl_info info;
    for (int i = 0, count = backtrace(frames, 32); i < count; i++)
        std::printf("%lx ", dladdr(frames[i], &info)
                                ? static_cast<char *>(frames[i]) - static_cast<char *>(info.dli_fbase)
                                : 0);
    std::puts("");
    throw 1;
}

int main()
{
    struct sigaction action = {};
    action.sa_handler = on_fault;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    int sum = catches_its_own(nullptr);
    for (int i = 0; i < 3; i++) {
        try {
            sum += i == 0 ? first_instruction(nullptr) : i == 1 ? after_a_branch(nullptr, 1) : in_a_call(nullptr);
        } catch (int) {
            sum += 10;
        }
    }
    std::printf("%d\n", sum);
}
