#include "outside/target/remote/description.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/target/proc_fields.h"
#include "outside/target/registers.h"
#include "outside/target/remote/xml.h"

enum {
    MAX_DOCUMENTS = 32,
    MAX_REGISTERS = 8192,
    MAX_REGISTER_BITS = 1 << 20
};

static const struct cpu *cpu_named(const char *architecture)
{
    static const struct {
        const char *name;
        uint16_t machine;
    } names[] = {
        {"i386:x86-64<", EM_X86_64}, {"aarch64<", EM_AARCH64}, {"riscv:rv64<", EM_RISCV}, {"riscv<", EM_RISCV}};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (text_after(architecture, names[i].name))
            return cpu_for_machine(names[i].machine);
    return NULL;
}

static bool add_register(struct stub *stub, struct xml_tag tag)
{
    size_t count = stub->registers.count;
    unsigned following = count ? stub->registers.items[count - 1].number + 1 : 0;
    uint64_t bits = proc_number(xml_attribute(tag, "bitsize", &stub->arena), 0);
    struct stub_register added = {
        .name = xml_attribute(tag, "name", &stub->arena),
        .number = (unsigned)proc_number(xml_attribute(tag, "regnum", &stub->arena), following),
        .size = LESSER(bits, (uint64_t)MAX_REGISTER_BITS) / 8,
    };
    return !added.name || count == MAX_REGISTERS || VECTOR_ADD(&stub->registers, added);
}

static enum grapnel_status read_document(struct stub *stub, const char *name, unsigned *allowance,
                                         struct grapnel_error *error)
{
    if (!name || !*allowance)
        return GRAPNEL_OK;
    --*allowance;
    AUTO_FREE char *document = NULL;
    size_t size = 0;
    TRY(stub_transfer(stub, "features", name, &document, &size, error));
    const char *text = document;
    for (struct xml_tag tag; xml_next_tag(&text, &tag);) {
        if (xml_tag_is(tag, "architecture"))
            stub->cpu = cpu_named(tag.end + 1);
        else if (xml_tag_is(tag, "xi:include"))
            TRY(read_document(stub, xml_attribute(tag, "href", &stub->arena), allowance, error));
        else if (xml_tag_is(tag, "reg") && !add_register(stub, tag))
            return FAIL_NO_MEMORY(error);
    }
    return GRAPNEL_OK;
}

static int compare_registers(const void *left, const void *right)
{
    return COMPARE(((const struct stub_register *)left)->number, ((const struct stub_register *)right)->number);
}

enum grapnel_status description_read(struct stub *stub, struct grapnel_error *error)
{
    unsigned allowance = MAX_DOCUMENTS;
    TRY(read_document(stub, "target.xml", &allowance, error));
    VECTOR_SORT(&stub->registers, compare_registers);
    size_t offset = 0;
    VECTOR_FOR_EACH (known, &stub->registers) {
        known->offset = offset;
        offset += known->size;
    }
    const struct stub_register *pc = stub->cpu ? stub_register_named(stub, register_pc_name(stub->cpu)) : NULL;
    if (pc && pc->size == sizeof(uint64_t))
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_UNSUPPORTED, "the stub at ", stub->link.address, " is for 32 bits or another CPU\n",
                "grapnel reads x86-64, AArch64 and RISC-V 64; use gdb for this one");
}

const struct stub_register *stub_register_named(const struct stub *stub, const char *name)
{
    VECTOR_FOR_EACH (known, &stub->registers)
        if (!strcmp(known->name, name))
            return known;
    return NULL;
}
