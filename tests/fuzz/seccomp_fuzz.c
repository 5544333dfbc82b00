/* The input is a system call, and then a filter. */
#include "fuzz.h"

#include "outside/control/attach/seccomp_filter.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct seccomp_data call;
    if (size < sizeof call)
        return 0;
    memcpy(&call, data, sizeof call);
    size_t count = (size - sizeof call) / sizeof(struct sock_filter);
    struct sock_filter *steps = malloc((count + 1) * sizeof *steps);
    if (!steps)
        return 0;
    steps[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_IMM, 0);
    memcpy(steps + 1, data + sizeof call, count * sizeof *steps);
    /* The accumulator starts at 0 anyway, and jumps are relative. */
    if (seccomp_filter_run(steps, count + 1, &call) != seccomp_filter_run(steps + 1, count, &call))
        abort();
    free(steps);
    return 0;
}
