/* Lets a library make its own API hookable, even when it is linked with -Bsymbolic. Header only, for C and C++.
 *
 * The API is split over two libraries. The front one exports name(), which forwards through a table to the backend's
 * nameImpl(). The table's references cross from one library to the other, so the loader binds them, and LD_PRELOAD
 * works. One list generates it all:
 *
 *     #define ACME_API(X, X_VOID)                      \
 *         X(int, acme_add, (int a, int b), (a, b))     \
 *         X_VOID(acme_reset, (void), ())
 *
 *     GRAPNEL_API_DECLARE(acme, ACME_API)    in the public header
 *     GRAPNEL_API_FRONT(acme, ACME_API)      in one file of the front library
 *     GRAPNEL_API_BACKEND(acme, ACME_API)    in one file of the backend, before any Impl is defined there
 *
 * With GRAPNEL_API_NO_HOOKS defined there is no table: calls forward directly, and set and get give
 * GRAPNEL_UNSUPPORTED. */
#pragma once

#include <grapnel/error.h>

#include <dlfcn.h>
#include <string.h>

/* Exported by the front library as grapnel_api_NAME. */
struct grapnel_api_entry {
    grapnel_fn original;
    grapnel_fn current;
};

/* Declares the API's functions, and these two, which any thread may call while others call the API:
 *
 *     enum grapnel_status acme_api_set(const char *name, grapnel_fn replacement);   NULL restores the original
 *     enum grapnel_status acme_api_get(const char *name, grapnel_fn *original, grapnel_fn *current);   either may be
 * NULL
 *
 * They give GRAPNEL_NOT_FOUND for a name that is not in the list, and GRAPNEL_UNSUPPORTED while the front library is
 * not loaded. */
// clang-format off
#define GRAPNEL_API_DECLARE(prefix, list)                                                                              \
    list(GRAPNEL_API_PROTOTYPE, GRAPNEL_API_PROTOTYPE_VOID)                                                            \
    GRAPNEL_API_CONTROLS(prefix)

/* Declares each nameImpl as exported, for the backend's other files and for a library that replaces one. */
#define GRAPNEL_API_DECLARE_IMPL(list) list(GRAPNEL_API_IMPL, GRAPNEL_API_IMPL_VOID)

#define GRAPNEL_API_FRONT(prefix, list)                                                                                \
    GRAPNEL_API_DECLARE_IMPL(list)                                                                                     \
    list(GRAPNEL_API_PROTOTYPE, GRAPNEL_API_PROTOTYPE_VOID)                                                            \
    list(GRAPNEL_API_FORWARDER, GRAPNEL_API_FORWARDER_VOID)

#define GRAPNEL_API_BACKEND(prefix, list)                                                                              \
    GRAPNEL_API_DECLARE_IMPL(list)                                                                                     \
    GRAPNEL_API_CONTROLS(prefix)                                                                                       \
    list(GRAPNEL_API_REFERENCE, GRAPNEL_API_REFERENCE_VOID)                                                            \
    static const struct grapnel_api_row prefix##_api_rows[] = {list(GRAPNEL_API_ROW, GRAPNEL_API_ROW_VOID){0, 0, 0}};  \
    enum grapnel_status prefix##_api_set(const char *name, grapnel_fn replacement)                                     \
    {                                                                                                                  \
        return grapnel_api_table_set(prefix##_api_rows, name, replacement);                                            \
    }                                                                                                                  \
    enum grapnel_status prefix##_api_get(const char *name, grapnel_fn *original, grapnel_fn *current)                  \
    {                                                                                                                  \
        return grapnel_api_table_get(prefix##_api_rows, name, original, current);                                      \
    }
// clang-format on

/* The rest of this file is how those work. */

#ifdef __cplusplus
#define GRAPNEL_API_LINKAGE extern "C" GRAPNEL_EXPORT
#else
#define GRAPNEL_API_LINKAGE extern GRAPNEL_EXPORT
#endif

#define GRAPNEL_API_CONTROLS(prefix)                                                                                   \
    GRAPNEL_API_LINKAGE enum grapnel_status prefix##_api_set(const char *name, grapnel_fn replacement);                \
    GRAPNEL_API_LINKAGE enum grapnel_status prefix##_api_get(const char *name, grapnel_fn *original,                   \
                                                             grapnel_fn *current);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists */
#define GRAPNEL_API_PROTOTYPE(type, name, parameters, arguments) GRAPNEL_API_LINKAGE type name parameters;
#define GRAPNEL_API_IMPL(type, name, parameters, arguments) GRAPNEL_API_LINKAGE type name##Impl parameters;
#define GRAPNEL_API_FORWARDER(type, name, parameters, arguments)                                                       \
    GRAPNEL_API_ENTRY(name)                                                                                            \
    type name parameters                                                                                               \
    {                                                                                                                  \
        return GRAPNEL_API_CURRENT(name) arguments;                                                                    \
    }
#define GRAPNEL_API_FORWARDER_VOID(name, parameters, arguments)                                                        \
    GRAPNEL_API_ENTRY(name)                                                                                            \
    void name parameters                                                                                               \
    {                                                                                                                  \
        GRAPNEL_API_CURRENT(name) arguments;                                                                           \
    }
#define GRAPNEL_API_PROTOTYPE_VOID(name, parameters, arguments) GRAPNEL_API_PROTOTYPE(void, name, parameters, arguments)
#define GRAPNEL_API_IMPL_VOID(name, parameters, arguments) GRAPNEL_API_IMPL(void, name, parameters, arguments)
#define GRAPNEL_API_REFERENCE(type, name, parameters, arguments) GRAPNEL_API_REFERENCE_VOID(name, parameters, arguments)
#define GRAPNEL_API_ROW(type, name, parameters, arguments) GRAPNEL_API_ROW_VOID(name, parameters, arguments)

#ifdef GRAPNEL_API_NO_HOOKS
#define GRAPNEL_API_ENTRY(name)
#define GRAPNEL_API_CURRENT(name) name##Impl
#define GRAPNEL_API_REFERENCE_VOID(name, parameters, arguments)
#define GRAPNEL_API_ROW_VOID(name, parameters, arguments) {#name, 0, 0},
#else
#define GRAPNEL_API_ENTRY(name)                                                                                        \
    GRAPNEL_API_LINKAGE struct grapnel_api_entry grapnel_api_##name;                                                   \
    struct grapnel_api_entry grapnel_api_##name = {(grapnel_fn)name##Impl, (grapnel_fn)name##Impl};
#define GRAPNEL_API_CURRENT(name)                                                                                      \
    ((__typeof__(&name##Impl))__atomic_load_n(&grapnel_api_##name.current, __ATOMIC_ACQUIRE))
/* Weak, so that the backend also loads alone. */
#define GRAPNEL_API_REFERENCE_VOID(name, parameters, arguments)                                                        \
    GRAPNEL_API_LINKAGE __attribute__((weak)) struct grapnel_api_entry grapnel_api_##name;
#define GRAPNEL_API_ROW_VOID(name, parameters, arguments) {#name, "grapnel_api_" #name, &grapnel_api_##name},
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

struct grapnel_api_row {
    const char *name;
    const char *symbol;
    struct grapnel_api_entry *entry;
};

static inline enum grapnel_status grapnel_api_table_find(const struct grapnel_api_row *row, const char *name,
                                                         struct grapnel_api_entry **entry)
{
    if (!name)
        return GRAPNEL_INVALID_ARGUMENT;
    while (row->name && strcmp(row->name, name) != 0)
        row++;
    if (!row->name)
        return GRAPNEL_NOT_FOUND;
    /* A weak reference is bound once, so it stays null if the front library came later. 0 is RTLD_DEFAULT. */
    *entry = row->entry || !row->symbol ? row->entry : (struct grapnel_api_entry *)dlsym(0, row->symbol);
    return *entry ? GRAPNEL_OK : GRAPNEL_UNSUPPORTED;
}

static inline enum grapnel_status grapnel_api_table_set(const struct grapnel_api_row *rows, const char *name,
                                                        grapnel_fn replacement)
{
    struct grapnel_api_entry *entry = 0;
    enum grapnel_status status = grapnel_api_table_find(rows, name, &entry);
    if (status == GRAPNEL_OK)
        __atomic_store_n(&entry->current, replacement ? replacement : entry->original, __ATOMIC_RELEASE);
    return status;
}

static inline enum grapnel_status grapnel_api_table_get(const struct grapnel_api_row *rows, const char *name,
                                                        grapnel_fn *original, grapnel_fn *current)
{
    struct grapnel_api_entry *entry = 0;
    enum grapnel_status status = grapnel_api_table_find(rows, name, &entry);
    if (status == GRAPNEL_OK && original)
        *original = entry->original;
    if (status == GRAPNEL_OK && current)
        *current = __atomic_load_n(&entry->current, __ATOMIC_ACQUIRE);
    return status;
}
