/* Asks the JVM for stacks and names. Call only as a native method would: never inside pthread_create, where the JVM
 * holds its own locks. Runs no Java code, and raises no exception. */
#pragma once

#include "inside/record/threads/java_interface.h"
#include "inside/record/threads/managed_stack.h"

enum {
    JAVA_MOST_LOCATIONS = MANAGED_MAX_DEPTH + 1 /* the last tells that there are more */
};

struct java_reader {
    struct java_interface *jni, *jvmti;
};

/* False while the JVM is still starting, and in one built without JVM TI. */
bool java_reader_open(struct java_reader *reader, struct java_interface *jni);

/* The offset of the record of this thread's stack, or 0. */
uint32_t java_read_stack(const struct java_reader *reader, struct process_row *row);
/* `thread` is NULL for this one. Empty on failure. */
void java_read_name(const struct java_reader *reader, struct java_object *thread, char name[WHOLE_NAME_SIZE]);
