/* What a clang command line asks for. */
#pragma once

#include "compiler/driver/child.h"

struct clang_line {
    const char *compiler[3]; /* perhaps a launcher, then clang, then NULL */
    const char *clang;
    char *const *arguments; /* as given */
    char **expanded;        /* with the contents of response files */
};

void clang_line_read(struct clang_line *line, char **command);
void clang_line_free(struct clang_line *line);

/* The option that leaves code generation to another program, such as -flto; or NULL. */
const char *clang_line_defers_code(const struct clang_line *line);
/* Whether an assembler of its own gets x86 code in Intel's syntax. */
bool clang_line_assembles_intel(const struct clang_line *line);
bool clang_line_has(const struct clang_line *line, const char *option);
/* Whether it is a trial that configure, CMake or Meson makes. */
bool clang_line_is_probe(const struct clang_line *line);
/* The number of its sources, if it links them with nothing else that a rule could match; else 0, also if in doubt. */
unsigned clang_line_count_whole_program(const struct clang_line *line);
/* Whether it ends in a program or a shared library. */
enum grapnel_status clang_line_links(const struct clang_line *line, bool *links, struct grapnel_error *error);
