/* A shared library that is opened on first use, since linking it would slow every start of the command. */
#pragma once

#include <grapnel/error.h>

#include <dlfcn.h>

#define FUNCTION_IN(library, name) ((__typeof__(&(name)))dlsym(library, #name))

struct optional_library {
    const char *purpose, *package;
    const char *sonames[4]; /* whose interfaces are the same for our use */
};

/* It is never closed. */
enum grapnel_status optional_library_open(const struct optional_library *wanted, void **library,
                                          struct grapnel_error *error);
