#include "inside/hook/lock.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"

/* Other fork handlers take locks of their own, in an order that we cannot choose. So forks never wait for each other,
 * and a fork and the engine wait for each other only this long, unless the engine is on a bystander's thread. */
enum {
    PATIENCE_MS = 1000,
    SURE_TO_END = 2, /* a value of is_working */
};

static _Atomic uint32_t lock_word, sleepers;
static _Atomic uint32_t forks, is_working;
static THREAD_LOCAL bool is_holder, is_bystander;

static void before_fork(void)
{
    forks++;
    uint32_t work;
    for (int waited = 0; !is_holder && (work = is_working) && waited < PATIENCE_MS; waited += work != SURE_TO_END)
        system_wait(&is_working, work, 1);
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

static void unlock(void)
{
    is_working = lock_word = 0;
    if (sleepers)
        system_wake(&lock_word);
    is_holder = false;
}

static void lock(bool yields_to_forks)
{
    for (int waited = 0;; waited += !is_bystander) {
        while (atomic_exchange(&lock_word, 1)) {
            sleepers++;
            system_wait(&lock_word, 1, 100);
            sleepers--;
        }
        is_holder = true;
        is_working = 1;
        if (!yields_to_forks || !forks || waited == PATIENCE_MS)
            return;
        unlock();
        system_wait(&forks, forks, 1);
    }
}

/* What pthread_atfork passes, so that the handlers go when their module does. The agent has none. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern __attribute__((weak, visibility("hidden"))) void *__dso_handle;

/* A child forked in the middle of our work would have pages left writable, and the loader's lock held for good. */
void engine_heed_forks(void)
{
    static atomic_flag has_handlers = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_handlers))
        return;
    typedef int registrar(void (*before)(void), void (*parent)(void), void (*child)(void), void *module);
    registrar *add_handlers = (registrar *)own_libc_function("__register_atfork");
    if (add_handlers)
        add_handlers(before_fork, in_parent, in_child, &__dso_handle ? __dso_handle : NULL);
}

/* This cannot wait for the first hook: a fork may be under way by then. */
__attribute__((constructor)) static void heed_forks_from_the_start(void)
{
    if (!&engine_is_told_to_heed_forks)
        engine_heed_forks();
}

void engine_set_bystander(bool is_one)
{
    is_bystander = is_one;
}

struct locked_work {
    void (*work)(void *context);
    void *context;
};

static void do_work(void *context)
{
    const struct locked_work *locked = context;
    if (is_bystander)
        is_working = SURE_TO_END;
    locked->work(locked->context);
}

bool engine_locked(void (*work)(void *context), void *context, bool yields_to_forks)
{
    if (is_holder)
        return false;
    lock(yields_to_forks);
    own_modules_hold(do_work, &(struct locked_work){work, context});
    unlock();
    return true;
}
