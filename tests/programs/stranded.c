/* Usage: stranded UNLOADED KEPT. Built with -DPLUGIN, it is each of those libraries. */
#include "scenario.h"

#include <dlfcn.h>

/* The host's, so that a thread that waits here survives its library. */
struct host {
    sem_t started;
    void (*wait_forever)(struct host *host);
};

#ifdef PLUGIN

void plugin_start(struct host *host);

static void *plugin_worker(void *host)
{
    ((struct host *)host)->wait_forever(host);
    return NULL;
}

static void *plugin_task(void *unused)
{
    return unused;
}

void plugin_start(struct host *host)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, plugin_worker, host) == 0 && sem_wait(&host->started) == 0);
}

__attribute__((destructor)) static void plugin_end(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, plugin_task, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

#else

static void wait_forever(struct host *host)
{
    sem_post(&host->started);
    stay(NULL);
}

static void *load_and_start(const char *path, struct host *host)
{
    void *library = dlopen(path, RTLD_NOW);
    MUST(library != NULL);
    ((void (*)(struct host *))dlsym(library, "plugin_start"))(host);
    return library;
}

int main(int count, char **arguments)
{
    static struct host host = {.wait_forever = wait_forever};
    MUST(count == 3 && sem_init(&host.started, 0, 0) == 0);
    void *unloaded = load_and_start(arguments[1], &host);
    load_and_start(arguments[2], &host);
    MUST(dlclose(load_and_start(arguments[2], &host)) == 0); /* only one of its two references */
    MUST(dlclose(unloaded) == 0);
    _exit(0);
}

#endif
