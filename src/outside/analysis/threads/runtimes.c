#include "outside/analysis/threads/runtimes.h"

#include "core/base/macros.h"
#include "core/base/pattern.h"
#include "core/base/text.h"

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Globs over short module names, and over function names for a runtime that is linked into the program. */
static const struct runtime {
    const char *name;
    const char *const *modules;
    const char *const *functions;
} runtimes[] = {
    {"libc", ANY_OF("libc"), NULL},
    {"OpenMP", ANY_OF("libgomp", "libgomp-*", "libomp", "libiomp5"), ANY_OF("gomp_*", "__kmp_*")},
    {"a sanitizer", ANY_OF("lib[atl]san", "libhwasan", "libclang_rt.*"),
     ANY_OF("__[atlm]san::*", "__sanitizer::*", "__sanitizer_*")},
    {"jemalloc", ANY_OF("libjemalloc"), ANY_OF("*background_thread_entry", "*background_thread_create*")},
    {"the JVM", ANY_OF("libjvm", "libjli"), NULL},
};

static bool matches_any(const char *const *globs, const char *name)
{
    for (; globs && name && *globs; globs++)
        if (glob_matches(*globs, name))
            return true;
    return false;
}

static bool lies_in(const struct runtime *runtime, const struct frame *frame)
{
    return (frame->module && matches_any(runtime->modules, frame->module->short_name)) ||
           matches_any(runtime->functions, frame_outermost(frame)->function);
}

static bool passes_through(const struct site *site, const char *function)
{
    for (size_t i = 0; i < site->depth; i++) {
        const char *name = frame_outermost(&site->stack[i])->function;
        if (name && strcmp(name, function) == 0)
            return true;
    }
    return false;
}

/* A program may hand libc one of libc's functions to run, so the runtime must also be the creator. */
static bool runs_and_creates(const struct runtime *runtime, const struct site *site)
{
    /* jemalloc calls through a helper, whose name says nothing. */
    bool is_creator = false;
    for (size_t i = 0; i < site->depth && i < (runtime->functions ? 2 : 1); i++)
        is_creator |= lies_in(runtime, &site->stack[i]);
    return is_creator && lies_in(runtime, &site->routine) && !passes_through(site, "thrd_create");
}

/* libc's own threads start others for SIGEV_THREAD notifications, and those that stay are in the program's callback. */
static bool holds_callbacks(const struct site *site)
{
    const struct runtime *libc = &runtimes[0];
    bool is_all_libc = site->counts.running && lies_in(libc, &site->routine);
    for (size_t i = 0; i < site->depth; i++)
        is_all_libc = is_all_libc && lies_in(libc, &site->stack[i]);
    return is_all_libc && !matches_any(ANY_OF("handle_fildes_io", "handle_requests"), site->routine.location->function);
}

/* The JDK starts these on first need, and no program can stop them. Only the calls within the program's own count. */
static bool is_jdk_service(const struct site *site)
{
    size_t count = site_first_own_managed_frame(site);
    for (size_t i = 0; i < count; i++)
        if (matches_any(ANY_OF("jdk.internal.ref.CleanerFactory.*", "java.lang.ProcessHandleImpl.*",
                               "jdk.internal.misc.Signal.*", "java.lang.VirtualThread.*", "sun.nio.ch.Poller*",
                               "sun.net.www.http.KeepAliveCache*", "jdk.jfr.internal.*", "jdk.internal.agent.*",
                               "java.util.concurrent.CompletableFuture$Delayer.*"),
                        site->managed_stack[i].function))
            return true;
    return false;
}

static bool is_jdk_thread(const char *name)
{
    return matches_any(ANY_OF("Common-Cleaner", "process reaper*", "Reference Handl*", "Finalizer",
                              "ForkJoinPool.commonPool-*", "ForkJoinPool.co"),
                       name);
}

/* Thread.start goes through the JVM too. The JDK uses it while the JVM starts, and for a few threads later. */
static bool is_from_java_program(const struct site *site)
{
    bool has_only_jdk_names = site->threads.count > 0;
    VECTOR_FOR_EACH (thread, &site->threads)
        has_only_jdk_names &= is_jdk_thread(thread->name);
    if (has_only_jdk_names || !site_is_java(site))
        return false;
    if (site->managed_depth)
        return !is_jdk_service(site);
    return passes_through(site, "JVM_StartThread") && !passes_through(site, "JNI_CreateJavaVM");
}

/* By its creator alone, which even a stripped program may export; the start routine is static. */
static bool is_from_go_scheduler(const struct site *site)
{
    return site->depth && matches_any(ANY_OF("_cgo_try_pthread_create", "_cgo_sys_thread_start"),
                                      frame_outermost(&site->stack[0])->function);
}

const char *runtime_of_site(const struct site *site)
{
    if (is_from_go_scheduler(site))
        return GO_RUNTIME;
    if (holds_callbacks(site) || is_from_java_program(site))
        return NULL;
    for (size_t i = 0; i < LENGTH_OF(runtimes); i++)
        if (runs_and_creates(&runtimes[i], site))
            return runtimes[i].name;
    return NULL;
}

/* Java code is generated, so it lies in no module, and a walk may not get through it. */
static bool runs_java_code(const struct stack_group *stack)
{
    bool has_generated_code = false;
    for (size_t i = 0; i < stack->frame_count; i++)
        has_generated_code |= !stack->frames[i]->module;
    return has_generated_code || stack->stopped_because;
}

const char *runtime_of_found_thread(const struct frame *routine, const struct stack_group *stack, const char *name,
                                    bool is_in_jvm)
{
    const struct runtime *jvm = &runtimes[LENGTH_OF(runtimes) - 1];
    if (is_in_jvm &&
        (is_jdk_thread(name) || (routine && strcmp(routine->module ? routine->module->short_name : "", "libjli") == 0)))
        return jvm->name;
    for (const struct runtime *runtime = runtimes; routine && runtime <= jvm; runtime++)
        if (lies_in(runtime, routine) && (runtime != jvm || !runs_java_code(stack)))
            return runtime->name;
    return NULL;
}

bool stack_is_of_go_scheduler(const struct stack_group *stack)
{
    bool is_in_go = false;
    for (size_t i = 0; stack && i < stack->frame_count; i++) {
        const char *name = frame_outermost(stack->frames[i])->function;
        /* A thread of C's may be visiting. */
        if (matches_any(ANY_OF("runtime.cgocallback*"), name))
            return false;
        is_in_go |= matches_any(ANY_OF("runtime.*"), name);
    }
    return is_in_go;
}

bool frame_is_plumbing(const struct module *module, const struct grapnel_location *location)
{
    return (module && matches_any(ANY_OF("libc", "ld-linux-*", "libstdc++", "libc++", "libstd-*", "lib[atl]san"),
                                  module->short_name)) ||
           matches_any(ANY_OF("_start", "std::*", "core::*", "<core::*", "<alloc::*", "__rust_*"),
                       location->function) ||
           matches_any(ANY_OF("*/include/c++/*", "/rustc/*", "/usr/src/rustc-*", "*/library/std/src/*",
                              "*/library/core/src/*", "*/library/alloc/src/*"),
                       location->file);
}

bool module_is_system_library(const struct module *module)
{
    return matches_any(ANY_OF("/lib/*.so*", "/lib64/*.so*", "/usr/lib/*.so*", "/usr/lib64/*.so*"), module->path) ||
           matches_any(ANY_OF("libc", "ld-linux-*", "libstdc++"), module->short_name);
}

static bool module_is_python(const struct module *module)
{
    return module && matches_any(ANY_OF("python", "python[0-9]*", "libpython[0-9]*"), module->short_name);
}

static bool module_is_jvm(const struct module *module)
{
    return module && strcmp(module->short_name, "libjvm") == 0;
}

bool module_is_interpreter(const struct module *module)
{
    return module_is_jvm(module) || module_is_python(module);
}

bool site_is_java(const struct site *site)
{
    return module_is_jvm(site->routine.module);
}

bool managed_frame_is_plumbing(const struct site *site, const struct managed_frame *frame)
{
    if (site_is_java(site))
        return matches_any(ANY_OF("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.tools.javac.*"), frame->function);
    return matches_any(ANY_OF("*/lib/python3.*/*", "*/lib64/python3.*/*", "*/Lib/*", "<frozen *>"), frame->file) &&
           !matches_any(ANY_OF("*/site-packages/*", "*/dist-packages/*"), frame->file);
}

size_t site_first_own_managed_frame(const struct site *site)
{
    size_t first = 0;
    while (first < site->managed_depth && managed_frame_is_plumbing(site, &site->managed_stack[first]))
        first++;
    return first;
}

const char *site_missing_language(const struct site *site)
{
    if (site->managed_depth || site->runtime)
        return NULL;
    for (size_t i = 0; i < site->depth; i++)
        if (module_is_interpreter(site->stack[i].module))
            return module_is_jvm(site->stack[i].module) ? "Java" : "Python";
    return NULL;
}
