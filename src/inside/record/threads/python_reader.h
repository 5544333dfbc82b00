/* Asks CPython for this thread's stack, through functions that it exports in every version from 3.9 on. No structure's
 * layout is assumed, so debug builds and later versions work too. */
#pragma once

#include "core/image/own_module.h"
#include "inside/record/threads/managed_stack.h"

struct python_object;
struct python_thread;

#define PYTHON_FUNCTIONS(X)                                                                                            \
    X(struct python_thread *, PyGILState_GetThisThreadState, void)                                                     \
    X(int, Py_IsInitialized, void)                                                                                     \
    X(struct python_object *, PyThreadState_GetFrame, struct python_thread *)                                          \
    X(struct python_object *, PyFrame_GetBack, struct python_object *)                                                 \
    X(struct python_object *, PyFrame_GetCode, struct python_object *)                                                 \
    X(int, PyFrame_GetLineNumber, struct python_object *)                                                              \
    X(struct python_object *, PyObject_GetAttr, struct python_object *, struct python_object *)                        \
    X(struct python_object *, PyObject_GenericGetDict, struct python_object *, void *)                                 \
    X(struct python_object *, PyMapping_GetItemString, struct python_object *, const char *)                           \
    X(struct python_object *, PyDict_GetItemString, struct python_object *, const char *)                              \
    X(struct python_object *, PyUnicode_InternFromString, const char *)                                                \
    X(const char *, PyUnicode_AsUTF8, struct python_object *)                                                          \
    X(void, PyErr_Fetch, struct python_object **, struct python_object **, struct python_object **)                    \
    X(void, PyErr_Restore, struct python_object *, struct python_object *, struct python_object *)                     \
    X(void, PyErr_Clear, void)                                                                                         \
    X(void, Py_DecRef, struct python_object *)

struct python_reader {
#define DECLARE_PYTHON_FUNCTION(type, name, ...) type (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    PYTHON_FUNCTIONS(DECLARE_PYTHON_FUNCTION)
    struct python_thread *(*running_thread)(void);
    int (*PyGC_Disable)(void), (*PyGC_Enable)(void); /* NULL in versions where reading a frame cannot collect */
};

/* False unless the module is CPython 3.9 or later. Signal-safe. */
bool python_reader_open(struct python_reader *python, const struct own_module *module);

/* Leaves `origin` alone unless this thread holds the GIL. Runs no Python code, but may allocate Python objects. */
void python_read_origin(const struct python_reader *python, struct process_row *row, struct managed_origin *origin);
