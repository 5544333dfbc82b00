#include "outside/target/thread_limits.h"

#include "core/base/system.h"
#include "outside/support/files.h"

#include <stdio.h>
#include <string.h>

#define UNLIMITED UINT64_MAX

/* Threads may have ended between the failure and this look, so nearly full counts as full. */
static const double nearly_full = 0.9;

struct survey {
    struct limit fullest;
    double fullness;
    struct growth growth;
    struct outlook soonest;
};

static void consider(struct survey *survey, struct limit limit, uint64_t needed)
{
    double fullness = ((double)limit.used + (double)needed) / ((double)limit.maximum + 0.5);
    if (limit.maximum == UNLIMITED)
        return;
    if (fullness > survey->fullness) {
        survey->fullest = limit;
        survey->fullness = fullness;
    }
    double per_second = !strcmp(limit.unit, "tasks")   ? survey->growth.tasks
                        : !strcmp(limit.unit, "bytes") ? survey->growth.stack_bytes
                                                       : survey->growth.threads * (double)needed;
    if (!limit.used || per_second <= 0)
        return;
    double seconds = (double)(limit.maximum - LESSER(limit.used, limit.maximum)) / per_second;
    if (!survey->soonest.limit.name || seconds < survey->soonest.seconds)
        survey->soonest = (struct outlook){limit, seconds};
}

static uint64_t number_in_file(const char *directory, const char *name, uint64_t otherwise)
{
    AUTO_FREE char *text = file_read("%s/%s", directory, name);
    return proc_number(text, otherwise);
}

static uint64_t bytes_in_field(const char *text, const char *label)
{
    return proc_number(proc_field(text, label), 0) * 1024;
}

/* Each ancestor's limit binds too. In a container the mount's root may be the only one of them that shows. */
static void survey_cgroup(struct survey *survey, const char *mount, const char *path)
{
    AUTO_FREE char *directory = NULL;
    if (!path || asprintf(&directory, "%s%.*s", mount, (int)strcspn(path, "\n"), path) < 0)
        return;
    for (; strlen(directory) >= strlen(mount); *strrchr(directory, '/') = '\0')
        consider(survey,
                 (struct limit){"pids.max", "tasks", "TasksMax= in systemd, or the container's pids limit",
                                number_in_file(directory, "pids.current", 0),
                                number_in_file(directory, "pids.max", UNLIMITED)},
                 1);
}

static void survey_cgroups(struct survey *survey, int proc_pid)
{
    AUTO_FREE char *groups = file_read("/proc/%d/cgroup", proc_pid);
    const char *legacy = groups ? strstr(groups, ":pids:") : NULL;
    survey_cgroup(survey, "/sys/fs/cgroup/pids", legacy ? legacy + strlen(":pids:") : NULL);
    survey_cgroup(survey, "/sys/fs/cgroup", proc_field(groups, "0::"));
    survey_cgroup(survey, "/sys/fs/cgroup/unified", proc_field(groups, "0::"));
}

static uint64_t tasks_of_user(unsigned uid)
{
    CLEANUP(proc_list_free) struct proc_list list;
    proc_list_read(&list);
    uint64_t tasks = 0;
    VECTOR_FOR_EACH (process, &list.processes)
        tasks += process->uid == uid ? process->threads : 0;
    return tasks;
}

static void survey_resource_limits(struct survey *survey, const struct proc_process *process, uint64_t stack_size)
{
    AUTO_FREE char *limits = file_read("/proc/%d/limits", process->proc_pid);
    AUTO_FREE char *status = file_read("/proc/%d/status", process->proc_pid);
    if (process->uid != 0) /* it does not bind root */
        consider(survey,
                 (struct limit){"RLIMIT_NPROC", "tasks", "ulimit -u, or LimitNPROC= in systemd",
                                tasks_of_user(process->uid),
                                proc_number(proc_field(limits, "Max processes"), UNLIMITED)},
                 1);
    consider(survey,
             (struct limit){"address space (RLIMIT_AS)", "bytes", "ulimit -v, or LimitAS= in systemd",
                            bytes_in_field(status, "VmSize:"),
                            proc_number(proc_field(limits, "Max address space"), UNLIMITED)},
             stack_size + SMALL_PAGE);
    consider(survey,
             (struct limit){"data size (RLIMIT_DATA)", "bytes", "ulimit -d, or LimitDATA= in systemd",
                            bytes_in_field(status, "VmData:"),
                            proc_number(proc_field(limits, "Max data size"), UNLIMITED)},
             stack_size);
}

static void survey_mappings(struct survey *survey, int proc_pid)
{
    AUTO_FREE char *maps = file_read("/proc/%d/maps", proc_pid);
    uint64_t count = 0;
    for (const char *at = maps; at && (at = strchr(at, '\n')); at++)
        count++;
    const uint64_t stack_and_guard = 2;
    consider(survey,
             (struct limit){"mappings (vm.max_map_count)", "mappings", "sysctl vm.max_map_count", count,
                            number_in_file("/proc/sys/vm", "max_map_count", UNLIMITED)},
             stack_and_guard);
}

static void survey_machine(struct survey *survey, uint64_t stack_size)
{
    AUTO_FREE char *load = file_read("/proc/loadavg");
    const char *slash = load ? strchr(load, '/') : NULL;
    uint64_t tasks = proc_number(slash ? slash + 1 : NULL, 0);
    consider(survey,
             (struct limit){"kernel.threads-max", "tasks", "sysctl kernel.threads-max", tasks,
                            number_in_file("/proc/sys/kernel", "threads-max", UNLIMITED)},
             1);
    consider(survey,
             (struct limit){"kernel.pid_max", "tasks", "sysctl kernel.pid_max", tasks,
                            number_in_file("/proc/sys/kernel", "pid_max", UNLIMITED)},
             1);

    /* Unless it keeps strict accounts, the kernel refuses only a mapping larger than all memory. */
    enum {
        OVERCOMMIT_GUESS = 0,
        OVERCOMMIT_NEVER = 2
    };
    AUTO_FREE char *memory = file_read("/proc/meminfo");
    uint64_t policy = number_in_file("/proc/sys/vm", "overcommit_memory", UNLIMITED);
    struct limit limit = {"memory (vm.overcommit_memory)", "bytes", "more memory or swap, or a smaller stack", 0,
                          UNLIMITED};
    if (memory && policy == OVERCOMMIT_GUESS)
        limit.maximum = bytes_in_field(memory, "MemTotal:") + bytes_in_field(memory, "SwapTotal:");
    if (memory && policy == OVERCOMMIT_NEVER) {
        limit.used = bytes_in_field(memory, "Committed_AS:");
        limit.maximum = bytes_in_field(memory, "CommitLimit:");
    }
    consider(survey, limit, stack_size);
}

static struct survey survey_all(const struct proc_process *process, uint64_t stack_size, struct growth growth)
{
    struct survey survey = {.fullness = nearly_full, .growth = growth};
    survey_cgroups(&survey, process->proc_pid);
    survey_resource_limits(&survey, process, stack_size);
    survey_machine(&survey, stack_size);
    survey_mappings(&survey, process->proc_pid);
    return survey;
}

struct limit limit_reached(const struct proc_process *process, uint64_t stack_size)
{
    return survey_all(process, stack_size, (struct growth){0}).fullest;
}

struct outlook limit_ahead(const struct proc_process *process, struct growth growth)
{
    return survey_all(process, 0, growth).soonest;
}
