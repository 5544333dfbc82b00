/* A preload library for subject.c, which changes nothing that it prints. */
#include <unistd.h>

pid_t getpgrp(void)
{
    return 1;
}
