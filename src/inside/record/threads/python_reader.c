#include "inside/record/threads/python_reader.h"

#include "core/base/macros.h"
#include "core/base/text.h"
#include "core/image/own_module.h"

bool python_reader_open(struct python_reader *python, const struct own_module *module)
{
#define FIND(field, name) (python->field = (__typeof__(python->field))own_module_export(module, name))
#define REQUIRE(type, name, ...) &&FIND(name, #name)
    if (!(true PYTHON_FUNCTIONS(REQUIRE)))
        return false;
    bool is_before_3_12 = !own_module_export(module, "PyFrame_GetVar");
    if (is_before_3_12 && FIND(PyGC_Enable, "PyGC_Enable"))
        FIND(PyGC_Disable, "PyGC_Disable");
    return FIND(running_thread, "PyThreadState_GetUnchecked") || FIND(running_thread, "_PyThreadState_UncheckedGet");
}

/* PyGILState_Check would not do: it always says yes once there has been a second interpreter. */
static struct python_thread *thread_holding_gil(const struct python_reader *python)
{
    struct python_thread *own = python->Py_IsInitialized() ? python->PyGILState_GetThisThreadState() : NULL;
    return own && own == python->running_thread() ? own : NULL;
}

/* Valid while `string` is. NULL if that is NULL, is no string, or holds a lone surrogate. */
static const char *text_of(const struct python_reader *python, struct python_object *string)
{
    const char *text = string ? python->PyUnicode_AsUTF8(string) : NULL;
    if (!text)
        python->PyErr_Clear();
    return text;
}

/* From the dictionary itself, since a subclass's property or __getattribute__ would run the program's code. */
static void read_thread_name(const struct python_reader *python, struct python_object *frame, char *name)
{
    struct python_object *key = python->PyUnicode_InternFromString("f_locals");
    struct python_object *locals = key ? python->PyObject_GetAttr(frame, key) : NULL;
    struct python_object *self = locals ? python->PyMapping_GetItemString(locals, "self") : NULL;
    struct python_object *members = self ? python->PyObject_GenericGetDict(self, NULL) : NULL;
    const char *text = text_of(python, members ? python->PyDict_GetItemString(members, "_name") : NULL);
    text_copy(name, WHOLE_NAME_SIZE, text ? text : "");
    python->Py_DecRef(members);
    python->Py_DecRef(self);
    python->Py_DecRef(locals);
    python->Py_DecRef(key);
}

struct walk {
    struct python_object *function_key, *file_key;
    struct managed_stack *stack;
    char *thread_name;
};

static bool add_frame(const struct python_reader *python, const struct walk *walk, struct python_object *frame)
{
    struct python_object *code = python->PyFrame_GetCode(frame);
    struct python_object *function_object = python->PyObject_GetAttr(code, walk->function_key);
    const char *function = text_of(python, function_object);
    struct python_object *file_object = python->PyObject_GetAttr(code, walk->file_key);
    const char *file = text_of(python, file_object);
    if (walk->stack->depth == 0 && function && file && strcmp(function, "start") == 0 &&
        strcmp(text_file_name(file), "threading.py") == 0)
        read_thread_name(python, frame, walk->thread_name);
    int line = python->PyFrame_GetLineNumber(frame);
    bool has_room =
        managed_stack_add(walk->stack, function ? function : "(unknown function)", file, (uint32_t)GREATER(line, 0));
    python->Py_DecRef(file_object);
    python->Py_DecRef(function_object);
    python->Py_DecRef(code);
    return has_room;
}

static NOINLINE void read_frames(const struct python_reader *python, struct python_thread *thread,
                                 struct process_row *row, struct managed_origin *origin)
{
    struct managed_stack stack; /* its frames are too many to clear each time */
    stack.row = row;
    stack.depth = 0;
    stack.is_truncated = stack.has_failed = stack.starts_worker = false;
    /* The keys are not kept, as the interpreter may be finalised and started again. */
    struct walk walk = {.function_key = python->PyUnicode_InternFromString("co_name"),
                        .file_key = python->PyUnicode_InternFromString("co_filename"),
                        .stack = &stack,
                        .thread_name = origin->name};
    struct python_object *frame = walk.function_key && walk.file_key ? python->PyThreadState_GetFrame(thread) : NULL;
    while (frame) {
        struct python_object *outer = add_frame(python, &walk, frame) ? python->PyFrame_GetBack(frame) : NULL;
        python->Py_DecRef(frame);
        frame = outer;
    }
    python->Py_DecRef(walk.file_key);
    python->Py_DecRef(walk.function_key);
    origin->stack = managed_stack_record(&stack);
}

void python_read_origin(const struct python_reader *python, struct process_row *row, struct managed_origin *origin)
{
    struct python_thread *thread = thread_holding_gil(python);
    if (!thread)
        return;
    struct python_object *type;
    struct python_object *value;
    struct python_object *traceback;
    python->PyErr_Fetch(&type, &value, &traceback);
    /* In 3.11, making a frame's object could start a collection, and that runs finalisers. */
    bool was_collecting = python->PyGC_Disable && python->PyGC_Disable();
    read_frames(python, thread, row, origin);
    if (was_collecting)
        python->PyGC_Enable();
    python->PyErr_Restore(type, value, traceback);
}
