/* Usage: python_host LIBPYTHON SCRIPT. Loads Python privately, runs it, unloads it, and then starts a thread in C. */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static void *host_worker(void *unused)
{
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    void *python = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!python)
        return 1;
    for (int life = 0; life < 2; life++) {
        ((void (*)(void))dlsym(python, "Py_Initialize"))();
        if (((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(arguments[2]) != 0)
            return 1;
        ((void (*)(void))dlsym(python, "Py_Finalize"))();
    }
    dlclose(python);
    pthread_t thread;
    return pthread_create(&thread, NULL, host_worker, NULL);
}
