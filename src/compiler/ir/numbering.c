#include "compiler/ir/numbering.h"

#include "compiler/pass/attributes.h"
#include "compiler/pass/source_names.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/symbols/demangle.h"

#include <stdio.h>
#include <string.h>

#define LABEL "grapnel-argument"
#define LABEL_SIZE 24

unsigned numbering_count(LLVMValueRef holder)
{
    return LLVMIsAFunction(holder) ? LLVMCountParams(holder) : LLVMGetNumArgOperands(holder);
}

LLVMValueRef numbering_value(LLVMValueRef holder, unsigned place)
{
    return LLVMIsAFunction(holder) ? LLVMGetParam(holder, place) : LLVMGetOperand(holder, place);
}

bool has_result_pointer(LLVMValueRef holder)
{
    return numbering_count(holder) && attribute_is_set(holder, PARAMETER(0), "sret");
}

/* clang moves the halves of a pair through a struct type that has no name. */
static bool is_second_field(LLVMValueRef address)
{
    if (!LLVMIsAGetElementPtrInst(address) || LLVMGetNumOperands(address) != 3)
        return false;
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    return LLVMGetTypeKind(type) == LLVMStructTypeKind && LLVMIsLiteralStruct(type) &&
           !LLVMIsNull(LLVMGetOperand(address, 2));
}

static LLVMValueRef loaded_field(LLVMValueRef value)
{
    return LLVMIsALoadInst(value) ? LLVMIsAGetElementPtrInst(LLVMGetOperand(value, 0)) : NULL;
}

static bool is_second_half(LLVMValueRef previous, LLVMValueRef value)
{
    if (!LLVMIsAArgument(value)) {
        LLVMValueRef first = loaded_field(previous);
        LLVMValueRef second = loaded_field(value);
        return first && second && is_second_field(second) && LLVMGetOperand(first, 0) == LLVMGetOperand(second, 0);
    }
    FOR_EACH_USE (use, value)
        if (LLVMIsAStoreInst(LLVMGetUser(use)) && is_second_field(LLVMGetOperand(LLVMGetUser(use), 1)))
            return true;
    return false;
}

/* clang promises `noundef` for every scalar, and never for the registers that a small struct is spread over. Two such
 * in a row may be one argument or two. A complex number and an __int128 have it, but show as halves. */
static bool may_follow_pieces(LLVMValueRef holder, unsigned place)
{
    bool was_piece = false;
    for (unsigned i = 0; i <= place + 1 && i < numbering_count(holder); i++) {
        bool is_piece =
            !attribute_is_set(holder, PARAMETER(i), "noundef") && !attribute_is_set(holder, PARAMETER(i), "sret");
        if (is_piece ? was_piece : i && is_second_half(numbering_value(holder, i - 1), numbering_value(holder, i)))
            return true;
        was_piece = is_piece;
    }
    return false;
}

/* C++ gives an empty class one byte. */
static bool is_empty(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
        return !LLVMGetArrayLength(type) || is_empty(LLVMGetElementType(type));
    if (LLVMGetTypeKind(type) != LLVMStructTypeKind)
        return false;
    unsigned count = LLVMCountStructElementTypes(type);
    if (count == 1 && LLVMStructGetTypeAtIndex(type, 0) == LLVMInt8TypeInContext(LLVMGetTypeContext(type)))
        return true;
    for (unsigned i = 0; i < count; i++)
        if (!is_empty(LLVMStructGetTypeAtIndex(type, i)))
            return false;
    return true;
}

/* `only_parameter` asks for a parameter as the stored value. */
static bool is_stored_to(LLVMValueRef address, bool only_parameter)
{
    FOR_EACH_USE (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == address) {
            LLVMValueRef value = LLVMGetOperand(user, 0);
            if (!only_parameter || LLVMIsAArgument(LLVMIsACastInst(value) ? LLVMGetOperand(value, 0) : value))
                return true;
        }
        if ((LLVMIsAGetElementPtrInst(user) || LLVMIsABitCastInst(user)) && is_stored_to(user, only_parameter))
            return true;
    }
    return false;
}

/* An empty argument leaves only a slot that nothing fills: in the caller, and in the callee before the slots of its
 * other parameters. */
static bool has_empty_slot(LLVMValueRef function, bool is_callee)
{
    bool has_seen = false;
    FOR_EACH_INSTRUCTION (slot, LLVMGetEntryBasicBlock(function)) {
        if (!LLVMIsAAllocaInst(slot))
            continue;
        if (has_seen && is_stored_to(slot, true))
            return true;
        LLVMTypeRef type = LLVMGetAllocatedType(slot);
        has_seen |= LLVMGetTypeKind(type) == LLVMStructTypeKind && is_empty(type) && !is_stored_to(slot, false);
    }
    return has_seen && !is_callee;
}

static bool is_scalar_name(const char *name, const char *end)
{
    static const char *const starts[] = {"unsigned ", "signed ", "long ", "..."};
    static const char *const names[] = {"bool", "char", "short", "int", "long", "float", "double", "wchar_t"};
    for (size_t i = 0; i < LENGTH_OF(starts); i++)
        if (text_after(name, starts[i]))
            return true;
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (text_after(name, names[i]) == end)
            return true;
    return end[-1] == '*' || end[-1] == '&' || end[-1] == ')';
}

/* Whether a C++ symbol shows that none of its parameters up to `number` is a class. */
static bool starts_with_scalars(struct job *job, const char *symbol, unsigned number)
{
    const char *whole = ENSURE(demangle_in_full(&job->arena, symbol));
    const char *at = strrchr(whole, ')');
    if (!at)
        return false;
    for (int depth = 0; at > whole && (depth += (*at == ')') - (*at == '('));)
        at--;
    const char *name = ++at;
    for (int depth = 0; *at; at++) {
        if (!depth && (*at == ',' || *at == ')')) {
            if (at > name && !is_scalar_name(name, at))
                return false;
            if (*at == ')' || number-- == 0)
                return true;
            name = at + 2;
        }
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    }
    return false;
}

/* See source/empties.h. */
static bool is_noted(struct job *job, const char *caller, const char *callee, unsigned number)
{
    const char *notes = job->settings.values[SETTING_EMPTIES];
    if (!notes[1])
        return false;
    struct arena before = job->arena;
    bool is_found = false;
    for (unsigned i = 0; i <= number && !is_found; i++)
        is_found = strstr(notes, ENSURE(arena_print(&job->arena, "\n%s\t%s\t%u\n", caller, callee, i)));
    arena_rewind(&job->arena, before);
    return is_found;
}

/* The IR shows an empty argument only as a slot, which may be another call's, and which C can do without. So the
 * source decides where it was seen. */
static bool may_follow_empty(struct job *job, LLVMValueRef holder, unsigned number)
{
    bool is_call = !LLVMIsAFunction(holder);
    LLVMValueRef called = is_call ? llvm_called_global(holder) : holder;
    LLVMValueRef caller = is_call ? LLVMGetBasicBlockParent(LLVMGetInstructionParent(holder)) : NULL;
    const char *symbol = called ? symbol_of(called) : "";
    bool has_notes = job->settings.values[SETTING_EMPTIES];
    if (has_notes && !called)
        return is_noted(job, symbol_of(caller), "", number) ||
               is_noted(job, source_name(job, symbol_of(caller)), "", number) ||
               (is_noted(job, "", "", number) && has_empty_slot(caller, false));
    if (has_notes && (is_noted(job, "", symbol, number) || is_noted(job, "", source_name(job, symbol), number)))
        return true;
    /* The source does not give the symbols of thunks and lambdas. */
    if (has_notes && !text_after(symbol, "_Z"))
        return false;
    bool is_defined = LLVMIsAFunction(called) && !LLVMIsDeclaration(called);
    bool has_slot = has_empty_slot(is_defined ? called : caller, is_defined);
    return has_slot && !starts_with_scalars(job, symbol, number);
}

static unsigned plain_place(LLVMValueRef holder, unsigned number)
{
    LLVMValueRef called = LLVMIsAFunction(holder) ? NULL : llvm_called_global(holder);
    return (called ? source_argument_place(symbol_of(called), number) : number) + has_result_pointer(holder);
}

static const char *find_doubt(struct job *job, LLVMValueRef holder, unsigned number)
{
    bool is_from_clang = LLVMGetNamedMetadataNumOperands(job->module, "llvm.ident");
    unsigned place = plain_place(holder, number);
    if (!is_from_clang || LLVMIsAIntrinsicInst(holder) || place >= numbering_count(holder))
        return NULL;
    if (may_follow_pieces(holder, place))
        return "a struct is passed in pieces there, or a complex number or an __int128\n"
               "take an argument that comes before it, or narrow the rule";
    if (may_follow_empty(job, holder, number))
        return "an empty struct may be among the arguments, and is not passed at all\n"
               "take an argument that comes before it, or narrow the rule";
    return NULL;
}

/* The optimiser takes `noundef` from a parameter for which callers no longer pass a value. */
static const char *label_for(LLVMValueRef holder, unsigned number, unsigned place, char label[LABEL_SIZE])
{
    snprintf(label, LABEL_SIZE, "%u%s", number,
             attribute_is_set(holder, PARAMETER(place), "noundef") ? " defined" : "");
    return label;
}

static void record(struct job *job, LLVMValueRef holder, unsigned most)
{
    attribute_set_text(holder, WHOLE_FUNCTION, LABEL, "");
    for (unsigned number = 0; number <= most && !find_doubt(job, holder, number); number++) {
        unsigned place = plain_place(holder, number);
        if (place < numbering_count(holder))
            attribute_set_text(holder, PARAMETER(place), LABEL,
                               label_for(holder, number, place, (char[LABEL_SIZE]){0}));
    }
}

void numbering_record(struct job *job)
{
    int most = -1;
    FOR_EACH_RULE (rule, &job->rules)
        for (unsigned i = 0; i < rule->argument_count; i++)
            if (rule->arguments[i].kind == ARGUMENT_NUMBERED && rule->arguments[i].number > most)
                most = rule->arguments[i].number;
    FOR_EACH_FUNCTION (function, job->module) {
        if (most < 0 || LLVMIsDeclaration(function))
            continue;
        record(job, function, (unsigned)most);
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (call, block)
                if (as_call(call) && !LLVMIsAIntrinsicInst(call))
                    record(job, call, (unsigned)most);
    }
}

const char *numbering_find(struct job *job, LLVMValueRef holder, unsigned number, unsigned *place)
{
    *place = plain_place(holder, number);
    if (!job->settings.values[SETTING_LATE])
        return find_doubt(job, holder, number);
    /* The optimiser made this one. */
    if (!attribute_text(holder, WHOLE_FUNCTION, LABEL) || LLVMIsAIntrinsicInst(holder))
        return NULL;
    for (*place = 0; *place < numbering_count(holder); ++*place) {
        const char *label = attribute_text(holder, PARAMETER(*place), LABEL);
        char wanted[LABEL_SIZE];
        label_for(holder, number, *place, wanted);
        bool is_same = label && (!strcmp(label, wanted) || (label[0] == wanted[0] && !label[1]));
        if (is_same && !LLVMIsUndef(numbering_value(holder, *place)))
            return NULL;
    }
    return "there is none, the optimiser has removed it, or it is not passed in one piece\n"
           "leave out --late, or narrow the rule";
}
