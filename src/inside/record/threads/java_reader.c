#include "inside/record/threads/java_reader.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "inside/record/threads/java_quick_walk.h"
#include "inside/record/threads/known_records.h"

bool java_reader_open(struct java_reader *reader, struct java_interface *jni)
{
    static struct java_interface *_Atomic shared_jvmti;
    *reader = (struct java_reader){jni, shared_jvmti};
    if (reader->jvmti)
        return true;
    struct java_interface *vm;
    if (JAVA_CALL(jni, GetJavaVM, &vm) != 0 || JAVA_CALL(vm, GetEnv, &reader->jvmti, JVMTI_VERSION_1_2) != 0)
        return false;
    /* Without these the frames still have their names. */
    struct java_capabilities wanted = {{JVMTI_CAN_GET_SOURCE_FILE_NAME | JVMTI_CAN_GET_LINE_NUMBERS}};
    JAVA_CALL(reader->jvmti, AddCapabilities, &wanted);
    shared_jvmti = reader->jvmti;
    return true;
}

/* The JVM writes a character beyond U+FFFF as two surrogates of three bytes each. Gives `text`, which may be NULL. */
static char *to_standard_utf8(char *text)
{
    uint8_t *to = (uint8_t *)text;
    for (const uint8_t *from = to; text && (*to = *from);) {
        if (from[0] != 0xed || (from[1] & 0xf0) != 0xa0 || !from[2] || from[3] != 0xed || (from[4] & 0xf0) != 0xb0 ||
            !from[5]) {
            to++;
            from++;
            continue;
        }
        uint32_t point =
            0x10000 + ((from[1] & 0xfU) << 16 | (from[2] & 0x3fU) << 10 | (from[4] & 0xfU) << 6 | (from[5] & 0x3fU));
        *to++ = (uint8_t)(0xf0 | point >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            *to++ = (uint8_t)(0x80 | (point >> shift & 0x3f));
        from += 6;
    }
    return text;
}

void java_read_name(const struct java_reader *reader, struct java_object *thread, char name[WHOLE_NAME_SIZE])
{
    struct java_thread_info info;
    name[0] = '\0';
    if (JAVA_CALL(reader->jvmti, GetThreadInfo, thread, &info) != 0)
        return;
    text_copy(name, WHOLE_NAME_SIZE, info.name ? to_standard_utf8(info.name) : "");
    JAVA_CALL(reader->jvmti, Deallocate, info.name);
    JAVA_CALL(reader->jni, DeleteLocalRef, info.group);
    JAVA_CALL(reader->jni, DeleteLocalRef, info.class_loader);
}

/* The table need not be in order. */
static uint32_t line_of(const struct java_reader *reader, struct java_location location)
{
    int32_t count;
    struct java_line *lines;
    if (JAVA_CALL(reader->jvmti, GetLineNumberTable, location.method, &count, &lines) != 0)
        return 0;
    struct java_line best = {-1, 0};
    for (int32_t i = 0; i < count; i++)
        if (lines[i].first_bytecode <= location.bytecode && lines[i].first_bytecode > best.first_bytecode)
            best = lines[i];
    JAVA_CALL(reader->jvmti, Deallocate, lines);
    return (uint32_t)best.number;
}

/* The JVM swaps the code behind lambdas, method handles and reflection once a call is hot, which would split a site.
 * Only a hidden class has a dot in its signature. */
static bool is_glue(const char *signature)
{
    return *text_find(signature, '.') || text_after(signature, "Ljava/lang/invoke/") ||
           text_after(signature, "Ljdk/internal/reflect/");
}

/* From "Lpkg/Class;" and "method" to "pkg.Class.method". */
static void add_frame(struct managed_stack *stack, const char *signature, const char *method, char *file, uint32_t line)
{
    char function[MANAGED_TEXT_SIZE];
    struct text text = TEXT_IN(function);
    text_add(&text, signature + 1);
    text_add(&text, method);
    for (char *at = function; *at; at++)
        if (*at == '/' || *at == ';')
            *at = '.';
    managed_stack_add(stack, to_standard_utf8(function), to_standard_utf8(file), line);
}

static void add_location(const struct java_reader *reader, struct managed_stack *stack, struct java_location location)
{
    struct java_interface *jvmti = reader->jvmti;
    struct java_object *class = NULL;
    char *signature = NULL;
    char *method = NULL;
    char *file = NULL;
    if (JAVA_CALL(jvmti, GetMethodDeclaringClass, location.method, &class) != 0 ||
        JAVA_CALL(jvmti, GetClassSignature, class, &signature, NULL) != 0 ||
        JAVA_CALL(jvmti, GetMethodName, location.method, &method, NULL, NULL) != 0) {
        managed_stack_add(stack, "(unknown method)", NULL, 0);
    } else if (!is_glue(signature)) {
        JAVA_CALL(jvmti, GetSourceFileName, class, &file);
        add_frame(stack, signature, method, file, line_of(reader, location));
    }
    JAVA_CALL(jvmti, Deallocate, file);
    JAVA_CALL(jvmti, Deallocate, method);
    JAVA_CALL(jvmti, Deallocate, signature);
    JAVA_CALL(reader->jni, DeleteLocalRef, class);
}

static NOINLINE uint32_t name_locations(const struct java_reader *reader, struct process_row *row,
                                        const struct java_location *locations, size_t count)
{
    struct managed_stack stack = {.row = row, .is_truncated = count > MANAGED_MAX_DEPTH};
    for (size_t i = 0; i < count && i < MANAGED_MAX_DEPTH; i++)
        add_location(reader, &stack, locations[i]);
    return managed_stack_record(&stack);
}

/* The locations are the same whether the code is interpreted, compiled or inlined, so each stack is named once. */
uint32_t java_read_stack(const struct java_reader *reader, struct process_row *row)
{
    struct java_location locations[JAVA_MOST_LOCATIONS];
    int32_t count = java_locations(reader, locations);
    if (count < 0)
        return 0;
    uint64_t hash = hash_bytes(locations, (size_t)count * sizeof *locations, SEED_OF_JAVA_LOCATIONS);
    _Atomic uint32_t *place = record_index_place(known_records, hash);
    if (place && !*place)
        *place = name_locations(reader, row, locations, (size_t)count);
    return place ? *place : 0;
}
