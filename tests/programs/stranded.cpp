// Usage: stranded UNLOADED KEPT. Built with -DPLUGIN, it is each of those libraries.
#include <dlfcn.h>
#include <semaphore.h>
#include <thread>
#include <unistd.h>

#ifdef PLUGIN

extern "C" void plugin_start(void (*work)());

void plugin_start(void (*work)())
{
    std::thread([work] { work(); }).detach();
}

#else

static sem_t started;

static void wait_forever()
{
    sem_post(&started);
    for (;;)
        pause();
}

static void *load_and_start(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    reinterpret_cast<void (*)(void (*)())>(dlsym(library, "plugin_start"))(wait_forever);
    sem_wait(&started);
    return library;
}

int main(int, char **arguments)
{
    sem_init(&started, 0, 0);
    void *unloaded = load_and_start(arguments[1]);
    load_and_start(arguments[2]);
    std::thread(wait_forever).detach();
    _exit(dlclose(unloaded));
}

#endif
