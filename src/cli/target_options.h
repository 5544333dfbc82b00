/* TARGET on a command line, as `bt` and `shell` take it. */
#pragma once

#include "cli/running.h"
#include "outside/target/target.h"

enum {
    OPTION_CORE = FIRST_OWN_OPTION,
    OPTION_REMOTE,
    OPTION_EXE,
    OPTION_VMLINUX,
    OPTION_SYSROOT,
    OPTION_TASKS,
    OPTION_KEEP_STOPPED,
    FIRST_OPTION_AFTER_TARGET
};

// clang-format off
#define TARGET_OPTIONS                                       \
    {"pid", required_argument, NULL, 'p'},                   \
    {"core", required_argument, NULL, OPTION_CORE},          \
    {"remote", required_argument, NULL, OPTION_REMOTE},      \
    {"exe", required_argument, NULL, OPTION_EXE},            \
    {"vmlinux", required_argument, NULL, OPTION_VMLINUX},    \
    {"sysroot", required_argument, NULL, OPTION_SYSROOT},    \
    {"tasks", no_argument, NULL, OPTION_TASKS},              \
    {"keep-stopped", no_argument, NULL, OPTION_KEEP_STOPPED}
// clang-format on

#define TARGET_HELP                                                                                                    \
    "  -p, --pid PID         a live process\n"                                                                         \
    "      --core FILE       a process's core, also compressed with zstd, or a\n"                                      \
    "                        kernel's dump\n"                                                                          \
    "      --remote ADDRESS  gdbserver or QEMU's gdb stub, at HOST:PORT or a socket\n"                                 \
    "      --exe FILE        the program, if it is not where the target says\n"                                        \
    "      --sysroot DIR     where the target's files are\n"                                                           \
    "      --vmlinux FILE    the kernel's debug file, for lines and inlined calls\n"                                   \
    "      --tasks           a kernel's tasks, as well as its CPUs\n"                                                  \
    "      --keep-stopped    leave a live target stopped\n"

/* Takes one of TARGET_OPTIONS, with getopt's `optarg`. Ignores any other. */
enum grapnel_status target_option_apply(int option, struct target_options *options, struct grapnel_error *error);
/* Fails unless exactly one target is named, and the other options suit it. `command` is "bt" or "shell". */
enum grapnel_status target_options_check(const struct target_options *options, const char *command,
                                         struct grapnel_error *error);
