/* The few parts of JNI and JVM TI that the tracker uses. Both specifications fix each function's place in its table,
 * so declaring them here lets grapnel be built without a JDK and still work with every one. */
#pragma once

#include <grapnel/error.h>

#include <stdint.h>

/* JavaVM, JNIEnv and jvmtiEnv alike. */
struct java_interface {
    const grapnel_fn *functions;
};

struct java_object;
struct java_method;

struct java_location {
    struct java_method *method;
    int64_t bytecode; /* -1 in a native method */
};

struct java_line {
    int64_t first_bytecode;
    int32_t number;
};

struct java_thread_info {
    char *name;
    int32_t priority;
    uint8_t is_daemon;
    struct java_object *group, *class_loader;
};

struct java_capabilities {
    uint32_t bits[4];
};

enum {
    JNI_VERSION_WITH_VIRTUAL_THREADS = 0x00130000,
    JVMTI_FIRST_EVENT = 50,
    JVMTI_EVENT_CLASS_LOAD = 55,
    JVMTI_VERSION_1_2 = 0x30010200,
    JVMTI_CAN_GET_SOURCE_FILE_NAME = 1 << 11,
    JVMTI_CAN_GET_LINE_NUMBERS = 1 << 12,
};

/* Those that give an int give 0 for success. */
#define JAVA_FUNCTION(index, type, name, ...)                                                                          \
    enum {                                                                                                             \
        name##_index = (index)                                                                                         \
    };                                                                                                                 \
    typedef type name##_function(struct java_interface *, __VA_ARGS__)
#define JAVA_CALL(interface, name, ...)                                                                                \
    ((name##_function *)(interface)->functions[name##_index])(interface, __VA_ARGS__)

JAVA_FUNCTION(6, int, GetEnv, struct java_interface **, int32_t version);
JAVA_FUNCTION(23, void, DeleteLocalRef, struct java_object *);
JAVA_FUNCTION(219, int, GetJavaVM, struct java_interface **);
JAVA_FUNCTION(234, uint8_t, IsVirtualThread, struct java_object *);

static inline int32_t java_version(struct java_interface *jni)
{
    const int index_of_get_version = 4;
    return ((int32_t(*)(struct java_interface *))jni->functions[index_of_get_version])(jni);
}

/* JVM TI numbers its functions from 1. */
#define JVMTI_FUNCTION(number, name, ...) JAVA_FUNCTION((number)-1, int, name, __VA_ARGS__)
JVMTI_FUNCTION(2, SetEventNotificationMode, int is_enabled, int event, struct java_object *thread, ...);
JVMTI_FUNCTION(9, GetThreadInfo, struct java_object *thread, struct java_thread_info *);
JVMTI_FUNCTION(18, GetCurrentThread, struct java_object **thread);
JVMTI_FUNCTION(47, Deallocate, void *);
JVMTI_FUNCTION(48, GetClassSignature, struct java_object *class, char **signature, char **generic);
JVMTI_FUNCTION(50, GetSourceFileName, struct java_object *class, char **name);
JVMTI_FUNCTION(64, GetMethodName, struct java_method *, char **name, char **signature, char **generic);
JVMTI_FUNCTION(65, GetMethodDeclaringClass, struct java_method *, struct java_object **class);
JVMTI_FUNCTION(70, GetLineNumberTable, struct java_method *, int32_t *count, struct java_line **);
JVMTI_FUNCTION(104, GetStackTrace, struct java_object *thread, int32_t skipped, int32_t capacity,
               struct java_location *, int32_t *count);
JVMTI_FUNCTION(122, SetEventCallbacks, const grapnel_fn *callbacks, int32_t size);
JVMTI_FUNCTION(142, AddCapabilities, const struct java_capabilities *);
