#include "inside/hook/lock.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"

static _Atomic uint32_t lock_word;
static _Atomic uint32_t sleepers;
static THREAD_LOCAL unsigned depth;

static void lock(void)
{
    if (depth++)
        return;
    while (atomic_exchange(&lock_word, 1)) {
        sleepers++;
        system_wait(&lock_word, 1, 100);
        sleepers--;
    }
}

static void unlock(void)
{
    if (depth == 1) {
        lock_word = 0;
        if (sleepers)
            system_wake(&lock_word);
    }
    depth--;
}

/* What pthread_atfork passes, so that the handlers go when their module does. The agent has none. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern __attribute__((weak, visibility("hidden"))) void *__dso_handle;

/* A child forked in the middle of our work would have pages left writable, and the loader's lock held for good.
 * This cannot wait for the first hook: a fork may be under way by then. */
__attribute__((constructor)) static void hold_off_forks(void)
{
    typedef int registrar(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *module);
    registrar *add_handlers = (registrar *)own_libc_function("__register_atfork");
    if (add_handlers)
        add_handlers(lock, unlock, unlock, &__dso_handle ? __dso_handle : NULL);
}

bool engine_locked(void (*work)(void *context), void *context)
{
    if (depth)
        return false;
    lock();
    own_modules_hold(work, context);
    unlock();
    return true;
}
