/* The functions that tracing must treat apart, by their names. */
#pragma once

#include "outside/analysis/trace/catalogue.h"
#include "outside/analysis/trace/module_functions.h"

enum function_role special_role(const char *symbol);
/* Just the exports that have a role, sorted as by module_functions_list. False when out of memory. */
bool special_list_exports(const struct linked_file *linked, function_symbol_list *list);

/* A cold part, a PLT entry, or what the linker adds to every program: nobody expects these in a trace. */
bool special_is_no_function(const char *symbol);

/* These give NULL if nothing is known against it. */
const char *special_why_untraceable(const char *symbol);
const char *special_why_module_untraceable(const struct linked_file *linked);

bool special_is_libc(const struct linked_file *linked);
bool special_exports_v8(const struct linked_file *linked);
/* Whether V8 generated the function. */
bool special_is_of_v8(const char *symbol);
/* Of the functions of libc and of the C++ runtime. */
bool special_never_returns(const char *symbol);
