/* target_calls PID name|read START SIZE COUNT: opens a process and lists its modules; then names, or reads 64 bytes
 * at, COUNT addresses in a range. With PEER, through libdwfl, which has no call to read: there it asks the kernel. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int pid;
static char bytes[64];

#ifdef PEER
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

static Dwfl *target;

static int print_module(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start, void *unused)
{
    (void)data, (void)start, (void)unused;
    const unsigned char *id = NULL;
    GElf_Addr place = 0;
    dwfl_module_getelf(module, &place);
    printf("%s %d\n", path, dwfl_module_build_id(module, &id, &place));
    return DWARF_CB_OK;
}

static bool open_target(void)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    return (target = dwfl_begin(&callbacks)) && !dwfl_linux_proc_report(target, pid) &&
           !dwfl_report_end(target, NULL, NULL) && !dwfl_getmodules(target, print_module, NULL, 0);
}

static bool name_at(uint64_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(target, address);
    const char *name = dwfl_module_addrname(module, address);
    int line = 0;
    dwfl_lineinfo(dwfl_module_getsrc(module, address), NULL, &line, NULL, NULL, NULL);
    printf("%s:%d\n", name ? name : "", line);
    return module;
}

static bool read_at(uint64_t address)
{
    static int memory = -1;
    if (memory < 0) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/mem", pid);
        memory = open(path, O_RDONLY | O_CLOEXEC);
    }
    return pread(memory, bytes, sizeof bytes, (off_t)address) == sizeof bytes;
}
#else
#include <grapnel/target.h>

static struct grapnel_target *target;

static bool print_module(const struct grapnel_target_module *module, void *unused)
{
    (void)unused;
    return printf("%s %s\n", module->path, module->build_id ? module->build_id : "") > 0;
}

static bool open_target(void)
{
    struct grapnel_target_options options = {.size = sizeof options, .pid = pid};
    return !grapnel_target_open(&options, &target, NULL) && !grapnel_target_modules(target, print_module, NULL, NULL);
}

static bool name_at(uint64_t address)
{
    struct grapnel_target_frame frame;
    return !grapnel_target_name(target, address, 0, &frame, NULL) &&
           printf("%s:%u\n", frame.location->function ? frame.location->function : "", frame.location->line) > 0;
}

static bool read_at(uint64_t address)
{
    return !grapnel_target_read(target, address, bytes, sizeof bytes, NULL);
}
#endif

int main(int count, char **arguments)
{
    if (count != 6)
        return 2;
    pid = (int)strtol(arguments[1], NULL, 10);
    uint64_t start = strtoull(arguments[3], NULL, 0);
    uint64_t room = strtoull(arguments[4], NULL, 0) - sizeof bytes;
    bool (*call)(uint64_t) = strcmp(arguments[2], "name") == 0 ? name_at : read_at;
    bool is_right = open_target();
    for (uint64_t left = strtoull(arguments[5], NULL, 10); is_right && left; left--)
        is_right = call(start + left * 2654435761U % room);
    return !is_right;
}
