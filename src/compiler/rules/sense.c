#include "compiler/rules/sense.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/support/near_names.h"

#include <string.h>

// clang-format off
#define PLAIN(name) {name, 0, 0}
static const struct ir_opcode opcodes[] = {
    {"load", OPCODE_ACCESSES_MEMORY, 0},
    {"store", OPCODE_ACCESSES_MEMORY | OPCODE_HAS_NO_RESULT, 1},
    {"atomicrmw", OPCODE_ACCESSES_MEMORY, 0},
    {"cmpxchg", OPCODE_ACCESSES_MEMORY, 0},
    {"fence", OPCODE_HAS_NO_RESULT, 0},
    {"call", OPCODE_CALLS, 0},
    {"invoke", OPCODE_CALLS, 0},
    {"phi", OPCODE_STARTS_BLOCK, 0},
    {"landingpad", OPCODE_STARTS_BLOCK, 0},
    {"br", OPCODE_ENDS_BLOCK, 0},
    {"callbr", OPCODE_ENDS_BLOCK, 0},
    {"indirectbr", OPCODE_ENDS_BLOCK, 0},
    {"resume", OPCODE_ENDS_BLOCK, 0},
    {"ret", OPCODE_ENDS_BLOCK, 0},
    {"switch", OPCODE_ENDS_BLOCK, 0},
    {"unreachable", OPCODE_ENDS_BLOCK, 0},
    PLAIN("add"), PLAIN("addrspacecast"), PLAIN("alloca"), PLAIN("and"), PLAIN("ashr"), PLAIN("bitcast"),
    PLAIN("extractelement"), PLAIN("extractvalue"), PLAIN("fadd"), PLAIN("fcmp"), PLAIN("fdiv"), PLAIN("fmul"),
    PLAIN("fneg"), PLAIN("fpext"), PLAIN("fptosi"), PLAIN("fptoui"), PLAIN("fptrunc"), PLAIN("freeze"), PLAIN("frem"),
    PLAIN("fsub"), PLAIN("getelementptr"), PLAIN("icmp"), PLAIN("insertelement"), PLAIN("insertvalue"),
    PLAIN("inttoptr"), PLAIN("lshr"), PLAIN("mul"), PLAIN("or"), PLAIN("ptrtoint"), PLAIN("sdiv"), PLAIN("select"),
    PLAIN("sext"), PLAIN("shl"), PLAIN("shufflevector"), PLAIN("sitofp"), PLAIN("srem"), PLAIN("sub"), PLAIN("trunc"),
    PLAIN("udiv"), PLAIN("uitofp"), PLAIN("urem"), PLAIN("va_arg"), PLAIN("xor"), PLAIN("zext"),
};
// clang-format on

static enum grapnel_status check_side(const struct rule *rule, struct grapnel_error *error)
{
    const char *name = rule->opcode->name;
    if (rule->is_after && rule->opcode->traits & OPCODE_ENDS_BLOCK)
        return RULE_FAIL(error, rule, rule->target.column, "nothing can follow '", name, "', which ends its block\n",
                         "write `before inst ", name, "`");
    if (!rule->is_after && rule->opcode->traits & OPCODE_STARTS_BLOCK)
        return RULE_FAIL(error, rule, rule->target.column, "nothing can come before '", name,
                         "', which starts its block\n", "write `after inst ", name, "`");
    return GRAPNEL_OK;
}

enum grapnel_status sense_find_opcode(struct rule *rule, struct grapnel_error *error)
{
    for (size_t i = 0; i < LENGTH_OF(opcodes); i++) {
        if (!strcmp(opcodes[i].name, rule->target.text)) {
            rule->opcode = &opcodes[i];
            return check_side(rule, error);
        }
    }
    struct near_names near = {.typed = rule->target.text};
    for (size_t i = 0; i < LENGTH_OF(opcodes); i++)
        near_names_offer(&near, opcodes[i].name);
    return RULE_FAIL(error, rule, rule->target.column, "LLVM's IR has no opcode '", rule->target.text, "'\n",
                     near_names_sentence(&near), "`clang -S -emit-llvm` shows a file's instructions");
}

/* Where the argument belongs, if not in this rule. */
static const char *proper_place(const struct rule *rule, enum argument_kind kind)
{
    unsigned traits = rule->opcode ? rule->opcode->traits : rule->place == PLACE_CALL ? OPCODE_CALLS : 0;
    bool is_machine = rule->place == PLACE_MACHINE;
    bool has_result = rule->place == PLACE_EXIT || (rule->is_after && !is_machine && !(traits & OPCODE_HAS_NO_RESULT));
    if (kind == ARGUMENT_CALLEE && !(traits & OPCODE_CALLS))
        return "`before call` or `after call`";
    if (kind == ARGUMENT_ADDRESS && !(traits & OPCODE_ACCESSES_MEMORY))
        return "`inst load`, `inst store`, `inst atomicrmw` or `inst cmpxchg`";
    if (kind == ARGUMENT_RESULT && !has_result)
        return "`exit`, `after call`, or `after inst` of an opcode that gives a value";
    if (kind == ARGUMENT_NUMBERED && (is_machine || traits & OPCODE_STARTS_BLOCK))
        return "`entry`, `exit`, `call`, or `inst` of an opcode that has operands";
    return NULL;
}

enum grapnel_status sense_check_argument(const struct rule *rule, const struct rule_argument *argument,
                                         struct grapnel_error *error)
{
    const char *place = proper_place(rule, argument->kind);
    if (place)
        return RULE_FAIL(error, rule, argument->column, argument->text, " has no value at this place\n", "use it with ",
                         place);
    return GRAPNEL_OK;
}
