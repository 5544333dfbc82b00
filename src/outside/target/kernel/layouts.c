#include "outside/target/kernel/layouts.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/support/optional_library.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>

static const struct optional_library libbpf = {"read the kernel's BTF", "libbpf1", {"libbpf.so.1"}};

/* A step of a path is a member's name or an array's index. The second path is what older kernels have. */
static const struct {
    const char *structure, *paths[2];
} wanted[MEMBER_COUNT] = {
    [TASK_LINK] = {"task_struct", {"tasks"}},
    [TASK_THREAD_LINK] = {"task_struct", {"thread_node"}},
    [TASK_SIGNAL] = {"task_struct", {"signal"}},
    [TASK_PID] = {"task_struct", {"pid"}},
    [TASK_NAME] = {"task_struct", {"comm"}},
    [TASK_STATE] = {"task_struct", {"__state", "state"}},
    [TASK_STACK] = {"task_struct", {"stack"}},
    [TASK_SAVED_SP] = {"task_struct", {"thread.sp"}},
    [SIGNAL_THREADS] = {"signal_struct", {"thread_head"}},
    [SWITCH_FRAME_BP] = {"inactive_task_frame", {"bp"}},
    [SWITCH_FRAME_PC] = {"inactive_task_frame", {"ret_addr"}},
    [RUN_QUEUE_CURRENT] = {"rq", {"curr"}},
    [RUN_QUEUE_IDLE] = {"rq", {"idle"}},
    [MODULE_LINK] = {"module", {"list"}},
    [MODULE_NAME] = {"module", {"name"}},
    [MODULE_CODE] = {"module", {"mem.0.base", "core_layout.base"}},
    [MODULE_CODE_SIZE] = {"module", {"mem.0.size", "core_layout.size"}},
    [MODULE_INIT_CODE] = {"module", {"mem.4.base", "init_layout.base"}},
    [MODULE_INIT_CODE_SIZE] = {"module", {"mem.4.size", "init_layout.size"}},
    [MODULE_SYMBOL_TABLE] = {"module", {"kallsyms"}},
    [SYMBOL_TABLE_ENTRIES] = {"mod_kallsyms", {"symtab"}},
    [SYMBOL_TABLE_COUNT] = {"mod_kallsyms", {"num_symtab"}},
    [SYMBOL_TABLE_NAMES] = {"mod_kallsyms", {"strtab"}},
    [SYMBOL_TABLE_TYPES] = {"mod_kallsyms", {"typetab"}},
    [MODULE_ORC_COUNT] = {"module", {"arch.num_orcs"}},
    [MODULE_ORC_ADDRESSES] = {"module", {"arch.orc_unwind_ip"}},
    [MODULE_ORC_ENTRIES] = {"module", {"arch.orc_unwind"}},
};

enum {
    MAX_MEMBERS_VISITED = 100000, /* damaged types may hold each other */
    MAX_NESTING = 16,
};

struct reader {
    struct btf *btf;
    __typeof__(&btf__find_by_name_kind) find;
    __typeof__(&btf__type_by_id) type;
    __typeof__(&btf__name_by_offset) name;
    __typeof__(&btf__resolve_type) resolve;
    __typeof__(&btf__resolve_size) size;
    unsigned visited;
};

/* Where a path has got to. */
struct spot {
    uint32_t type;
    uint64_t offset;
};

static const struct btf_type *type_at(const struct reader *reader, struct spot spot)
{
    int plain = reader->resolve(reader->btf, spot.type);
    return plain > 0 ? reader->type(reader->btf, (uint32_t)plain) : NULL;
}

/* Looks inside unnamed members too. */
static bool enter_member(struct reader *reader, struct spot *spot, const char *step, size_t length, unsigned depth)
{
    const struct btf_type *type = type_at(reader, *spot);
    if (!type || !btf_is_composite(type) || depth == MAX_NESTING)
        return false;
    for (uint32_t i = 0; i < btf_vlen(type) && reader->visited++ < MAX_MEMBERS_VISITED; i++) {
        const struct btf_member *member = &btf_members(type)[i];
        const char *name = reader->name(reader->btf, member->name_off);
        struct spot inner = {member->type, spot->offset + btf_member_bit_offset(type, i) / 8};
        if (name && (name[0] ? !strncmp(name, step, length) && !name[length]
                             : enter_member(reader, &inner, step, length, depth + 1))) {
            *spot = inner;
            return true;
        }
    }
    return false;
}

static struct member_place follow(struct reader *reader, struct spot spot, const char *path)
{
    for (size_t length; (length = strcspn(path, ".")); path += length + (path[length] == '.')) {
        const struct btf_type *type = type_at(reader, spot);
        if (type && btf_is_array(type)) {
            spot.type = btf_array(type)->type;
            spot.offset += strtoul(path, NULL, 10) * (uint64_t)reader->size(reader->btf, spot.type);
        } else if (!enter_member(reader, &spot, path, length, 0)) {
            return (struct member_place){0};
        }
    }
    int64_t size = reader->size(reader->btf, spot.type);
    return (struct member_place){(uint32_t)spot.offset, size > 0 ? (uint32_t)size : 0};
}

static void find_members(struct reader *reader, struct layouts *layouts)
{
    *layouts = (struct layouts){0};
    int structure = 0;
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        if (!i || strcmp(wanted[i].structure, wanted[i - 1].structure) != 0)
            structure = reader->find(reader->btf, wanted[i].structure, BTF_KIND_STRUCT);
        for (size_t k = 0; structure > 0 && k < LENGTH_OF(wanted[i].paths) && !layouts->members[i].size; k++)
            if (wanted[i].paths[k])
                layouts->members[i] = follow(reader, (struct spot){(uint32_t)structure, 0}, wanted[i].paths[k]);
    }
}

enum grapnel_status layouts_read(const void *btf, size_t size, struct layouts *layouts, struct grapnel_error *error)
{
    void *library = NULL;
    TRY(optional_library_open(&libbpf, &library, error));
    libbpf_print_fn_t printer = FUNCTION_IN(library, libbpf_set_print)(NULL);
    struct reader reader = {
        .btf = FUNCTION_IN(library, btf__new)(btf, (uint32_t)size),
        .find = FUNCTION_IN(library, btf__find_by_name_kind),
        .type = FUNCTION_IN(library, btf__type_by_id),
        .name = FUNCTION_IN(library, btf__name_by_offset),
        .resolve = FUNCTION_IN(library, btf__resolve_type),
        .size = FUNCTION_IN(library, btf__resolve_size),
    };
    FUNCTION_IN(library, libbpf_set_print)(printer);
    if (!reader.btf)
        return FAIL(error, GRAPNEL_BAD_FORMAT, "the kernel's BTF is damaged, or too new for this libbpf\n",
                    "try a later libbpf");
    find_members(&reader, layouts);
    FUNCTION_IN(library, btf__free)(reader.btf);
    return GRAPNEL_OK;
}

enum grapnel_status layouts_require(const struct layouts *layouts, enum member first, enum member last,
                                    struct grapnel_error *error)
{
    for (enum member i = first; i <= last; i++)
        if (!layouts->members[i].size)
            return FAIL(error, GRAPNEL_UNSUPPORTED, "this kernel's struct ", wanted[i].structure, " has no ",
                        wanted[i].paths[0]);
    return GRAPNEL_OK;
}
