/* A library that a stack goes through. With OTHER it is another build, which has other names at the same addresses. */
#ifdef OTHER
#define through_library impostor
#endif

static volatile int calls;

void through_library(void (*run)(void));
void through_library(void (*run)(void))
{
    run();
    calls++;
}
