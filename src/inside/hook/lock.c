#include "inside/hook/lock.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"

/* Other fork handlers take locks of their own, in an order that we cannot choose. So forks never wait for each other,
 * and a fork and the engine wait for each other only this long. */
enum {
    PATIENCE_MS = 1000
};

static _Atomic uint32_t lock_word, sleepers;
static _Atomic uint32_t forks, is_working;
static THREAD_LOCAL bool is_holder;

static void await_zero(_Atomic uint32_t *word)
{
    uint32_t value;
    for (int waited = 0; (value = *word) && waited < PATIENCE_MS; waited++)
        system_wait(word, value, 1);
}

static void before_fork(void)
{
    forks++;
    if (!is_holder)
        await_zero(&is_working);
}

static void in_parent(void)
{
    forks--;
}

static void in_child(void)
{
    forks = 0;
    lock_word = is_working = is_holder;
}

static void lock(bool yields_to_forks)
{
    while (atomic_exchange(&lock_word, 1)) {
        sleepers++;
        system_wait(&lock_word, 1, 100);
        sleepers--;
    }
    is_holder = true;
    is_working = 1;
    for (int waited = 0; yields_to_forks && forks && waited < PATIENCE_MS; waited++) {
        is_working = 0;
        system_wait(&forks, forks, 1);
        is_working = 1;
    }
}

static void unlock(void)
{
    is_working = lock_word = 0;
    if (sleepers)
        system_wake(&lock_word);
    is_holder = false;
}

/* What pthread_atfork passes, so that the handlers go when their module does. The agent has none. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern __attribute__((weak, visibility("hidden"))) void *__dso_handle;

/* A child forked in the middle of our work would have pages left writable, and the loader's lock held for good.
 * This cannot wait for the first hook: a fork may be under way by then. */
__attribute__((constructor)) static void hold_off_forks(void)
{
    typedef int registrar(void (*before)(void), void (*parent)(void), void (*child)(void), void *module);
    registrar *add_handlers = (registrar *)own_libc_function("__register_atfork");
    if (add_handlers)
        add_handlers(before_fork, in_parent, in_child, &__dso_handle ? __dso_handle : NULL);
}

bool engine_locked(void (*work)(void *context), void *context, bool yields_to_forks)
{
    if (is_holder)
        return false;
    lock(yields_to_forks);
    own_modules_hold(work, context);
    unlock();
    return true;
}
