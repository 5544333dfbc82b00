/* The parts of a target as the shell prints them. Each prints whole lines. */
#pragma once

#include "outside/report/page.h"
#include "outside/target/target.h"

enum {
    BYTES_PER_LINE = 16
};

void page_symbol(struct page *page, const struct module *module, const struct grapnel_symbol *symbol);
/* Its file must be set. */
void page_module(struct page *page, const struct target_module *module);
/* A line for each function at that place, from the innermost. */
void page_place(struct page *page, const struct frame *frame);
void page_registers(struct page *page, const struct cpu *cpu, const struct target_thread *thread);

/* Up to BYTES_PER_LINE bytes. */
struct memory_line {
    uint64_t address;
    size_t size, readable;
    uint8_t bytes[BYTES_PER_LINE];
};

/* In units of 1 or 8 bytes. What is not readable prints as question marks. */
void page_memory(struct page *page, const struct memory_line *line, size_t unit);
