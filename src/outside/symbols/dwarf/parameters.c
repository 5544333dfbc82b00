#include "outside/symbols/dwarf/parameters.h"

#include "core/base/macros.h"
#include "outside/symbols/dwarf/values.h"

#include <dwarf.h>

/* A damaged file's types can form a cycle. */
enum {
    MAX_STEPS = 1 << 14,
    MAX_DEPTH = 32
};

struct speller {
    struct text *text;
    bool is_c;
    unsigned steps, depth;
};

enum role {
    NAMED,
    QUALIFIER,
    POINTER,
    FUNCTION,
    ARRAY
};

static const struct type_kind {
    unsigned tag;
    enum role role;
    const char *word;
} kinds[] = {
    {DW_TAG_structure_type, NAMED, "struct "},     {DW_TAG_union_type, NAMED, "union "},
    {DW_TAG_enumeration_type, NAMED, "enum "},     {DW_TAG_const_type, QUALIFIER, "const"},
    {DW_TAG_volatile_type, QUALIFIER, "volatile"}, {DW_TAG_restrict_type, QUALIFIER, "restrict"},
    {DW_TAG_atomic_type, QUALIFIER, "_Atomic"},    {DW_TAG_pointer_type, POINTER, "*"},
    {DW_TAG_reference_type, POINTER, "&"},         {DW_TAG_rvalue_reference_type, POINTER, "&&"},
    {DW_TAG_subroutine_type, FUNCTION, ""},        {DW_TAG_array_type, ARRAY, ""},
};

struct type {
    struct die die;
    struct type_kind kind;
    const char *name; /* of a NAMED one */
};

static struct type type_of(struct speller *speller, const struct die *user)
{
    struct type type = {.kind = {.role = NAMED, .word = ""}, .name = die_has(user, AT_TYPE) ? "?" : "void"};
    if (++speller->steps > MAX_STEPS || speller->depth > MAX_DEPTH || !die_follow(user, AT_TYPE, &type.die))
        return type;
    const char *name = die_string(&type.die, AT_NAME);
    type.name = name ? name : "{...}";
    /* Rust names its pointers and arrays too. */
    for (size_t i = 0; i < LENGTH_OF(kinds); i++)
        if (kinds[i].tag == type.die.abbreviation->tag && (kinds[i].role == NAMED ? speller->is_c : !name))
            type.kind = kinds[i];
    return type;
}

/* Steps through an entry's children. `*cursor` starts as the parent's `rest`. */
static bool next_child(struct speller *speller, const struct die *parent, struct cursor *cursor, struct die *child)
{
    const struct abbreviation *abbreviation =
        parent->abbreviation->has_children ? die_begin(parent->unit, cursor) : NULL;
    if (!abbreviation || ++speller->steps > MAX_STEPS)
        return false;
    die_read(parent->unit, abbreviation, cursor, child);
    unsigned depth = abbreviation->has_children && !die_jump_to_sibling(child, cursor);
    while (depth && cursor->left && ++speller->steps <= MAX_STEPS) {
        const struct abbreviation *inner = die_begin(parent->unit, cursor);
        if (inner)
            die_skip(parent->unit, inner, cursor);
        depth = inner ? depth + inner->has_children : depth - 1;
    }
    return !child->rest.failed;
}

static void add_spaced(struct text *text, const char *word, const char *needs_no_space_after)
{
    if (text->length && !strchr(needs_no_space_after, text->data[text->length - 1]))
        text_add(text, " ");
    text_add(text, word);
}

/* A C type is written around the place where a name would go. This is the part before it. */
static void spell_before(struct speller *speller, const struct type *type)
{
    struct text *text = speller->text;
    if (type->kind.role == NAMED) {
        text_add(text, type->kind.word);
        text_add(text, type->name);
        return;
    }
    speller->depth++;
    struct type inner = type_of(speller, &type->die);
    struct type core = inner;
    while (core.kind.role == QUALIFIER)
        core = type_of(speller, &core.die);
    bool comes_first = type->kind.role == QUALIFIER && core.kind.role != POINTER;
    if (comes_first) {
        text_add(text, type->kind.word);
        text_add(text, " ");
    }
    spell_before(speller, &inner);
    if (type->kind.role == POINTER && core.kind.role >= FUNCTION)
        add_spaced(text, "(", "*&(");
    if (type->kind.role == POINTER || (type->kind.role == QUALIFIER && !comes_first))
        add_spaced(text, type->kind.word, type->kind.role == POINTER ? "*&(" : "");
    speller->depth--;
}

static void spell_bounds(struct speller *speller, const struct die *array)
{
    struct cursor cursor = array->rest;
    for (struct die range; next_child(speller, array, &cursor, &range);) {
        enum attribute bound = die_has(&range, AT_COUNT) ? AT_COUNT : AT_UPPER_BOUND;
        unsigned form = die_has(&range, bound) ? range.values[bound].form : 0;
        text_add(speller->text, "[");
        if (form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 || form == DW_FORM_data8 ||
            form == DW_FORM_udata || form == DW_FORM_implicit_const)
            text_add_number(speller->text, die_number(&range, bound) + (bound == AT_UPPER_BOUND), 10);
        text_add(speller->text, "]");
    }
}

static void spell_list(struct speller *speller, const struct die *function);

static void spell_after(struct speller *speller, const struct type *type, bool is_pointed_at)
{
    enum role role = type->kind.role;
    if (role == NAMED)
        return;
    speller->depth++;
    if (is_pointed_at && role >= FUNCTION)
        text_add(speller->text, ")");
    if (role == FUNCTION)
        spell_list(speller, &type->die);
    if (role == ARRAY)
        spell_bounds(speller, &type->die);
    struct type inner = type_of(speller, &type->die);
    spell_after(speller, &inner, role == POINTER || (role == QUALIFIER && is_pointed_at));
    speller->depth--;
}

static void spell_list(struct speller *speller, const struct die *function)
{
    const char *separator = "";
    text_add(speller->text, "(");
    struct cursor cursor = function->rest;
    for (struct die child; next_child(speller, function, &cursor, &child);) {
        bool is_rest = child.abbreviation->tag == DW_TAG_unspecified_parameters;
        if (!is_rest && (child.abbreviation->tag != DW_TAG_formal_parameter || die_number(&child, AT_ARTIFICIAL)))
            continue;
        text_add(speller->text, separator);
        separator = ", ";
        if (is_rest) {
            text_add(speller->text, "...");
            break;
        }
        struct type type = type_of(speller, &child);
        spell_before(speller, &type);
        spell_after(speller, &type, false);
    }
    text_add(speller->text, !separator[0] && speller->is_c ? "void)" : ")");
}

bool parameters_spell(const struct die *function, struct text *text)
{
    struct die root;
    if (!die_of_unit(function->unit, &root) || die_number(&root, AT_LANGUAGE) == DW_LANG_Mips_Assembler)
        return false;
    uint64_t language = die_number(&root, AT_LANGUAGE);
    struct speller speller = {.text = text,
                              .is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                                      language == DW_LANG_C11};
    /* A clone may have lost parameters; the function that it was made from has them all. */
    struct die original = *function;
    while (die_has(&original, AT_ORIGIN))
        if (++speller.steps > MAX_DEPTH || !die_follow(&original, AT_ORIGIN, &original))
            return false;
    spell_list(&speller, &original);
    return true;
}
