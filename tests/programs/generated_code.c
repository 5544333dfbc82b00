/* Starts a thread from code that it generated, and names that code in a perf map, as a JIT does. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *idle(void *nothing)
{
    return nothing;
}

static void start_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
}

int main(void)
{
#ifdef __x86_64__
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    const unsigned char call_argument[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
    /* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
    const unsigned call_argument[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    memcpy(code, call_argument, sizeof call_argument);
    __builtin___clear_cache(code, (char *)code + sizeof call_argument);
    fprintf(map, "%p %zx jit code\n", code, sizeof call_argument);
    ((void (*)(void (*)(void)))code)(start_thread);
    return fclose(map);
}
