/* Runs into a limit on threads. */
#include "scenario.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* Prints how many it got. Then it aborts at once, as real programs do, or waits for the test. */
static NOINLINE void fill(void)
{
    int count = 0;
    for (pthread_t thread; count < 1000 && pthread_create(&thread, NULL, stay, NULL) == 0;) /* line: fill */
        count++;
    pthread_t again;
    MUST(pthread_create(&again, NULL, stay, NULL) == EAGAIN);
    dprintf(STDOUT_FILENO, "%d\n", count);
    if (scenario_arguments[0])
        await_test();
    else
        abort();
}

static void address_space(void)
{
    MUST(setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, 256 << 20}) == 0);
    fill();
}

static void user_tasks(void)
{
    const uid_t nobody_else = 54321;
    MUST(getuid() != 0 || setuid(nobody_else) == 0);
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){12, 12}) == 0);
    fill();
}

static void mappings(void)
{
    /* Neighbours with different rights cannot merge. */
    void *last[16] = {0};
    leave_running(1);
    for (size_t i = 0;; i++) {
        void *page = mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            break;
        last[i % 16] = page;
    }
    for (size_t i = 0; i < 16; i++)
        munmap(last[i], 4096);
    fill();
}

static void bad_argument(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    cpu_set_t absent;
    CPU_ZERO(&absent);
    CPU_SET(CPU_SETSIZE - 1, &absent);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof absent, &absent);
    MUST(pthread_create(&thread, &attributes, stay, NULL) == EINVAL);
    address_space();
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct scenario scenarios[] = {
        SCENARIO(fill), SCENARIO(address_space), SCENARIO(user_tasks), SCENARIO(mappings), SCENARIO(bad_argument), {0},
    };
    return run_scenario(arguments, scenarios);
}
