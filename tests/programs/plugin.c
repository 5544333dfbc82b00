/* A library that leaves a thread unjoined, from a function called STARTER: when called, or from its constructor. */
#include "scenario.h"

#ifndef STARTER
#define STARTER starter
#endif

void plugin_entry(void);

static NOINLINE void STARTER(void)
{
    leave_unjoined(1);
}

#ifdef IN_CONSTRUCTOR
__attribute__((constructor))
#endif
void plugin_entry(void)
{
    STARTER();
    __asm__ volatile("");
}
