/* A core, plain or compressed: its notes, its modules, the files rebuilt from it, and its stacks. */
#include "fuzz.h"

#include "outside/target/kernel/kernel.h"
#include "outside/target/kinds.h"
#include "stacks_of.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("core", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct target_options options = fuzz_options();
    struct core_file core = {0};
    struct target *target = NULL;
    if (write(fd, data, size) != (ssize_t)size || core_file_open(&core, path, NULL) != GRAPNEL_OK)
        core_file_close(&core);
    else if ((kernel_is_core(&core) ? kernel_open_core : core_target_open)(&options, &core, &target, NULL) ==
             GRAPNEL_OK)
        print_stacks_of(target);
    target_close(target);
    close(fd);
    return 0;
}
