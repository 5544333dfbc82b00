/* Decides, once for each module's file, what the agent is to patch in it. */
#pragma once

#include "core/layout/trace_request.h"
#include "outside/analysis/trace/catalogue.h"
#include "outside/analysis/trace/module_functions.h"
#include "outside/analysis/trace/selection.h"

struct module_plan {
    struct module *module;
    uint32_t number;
    bool is_executable, is_made;
    VECTOR(struct trace_patch) patches;
    struct table skipped;                   /* a set of the offsets that have been reported */
    struct table entries;                   /* a set of the offsets of the functions that are traced */
    VECTOR(struct module_plan *) libraries; /* an executable's, in the loader's order */
};

/* What the parts of making one plan share. */
struct planning {
    struct module_plan *plan;
    struct selection *selection;
    struct catalogue *catalogue;
    struct linked_file linked;
    struct arena arena;
    struct bytes skipped;
    struct table marked;      /* the numbers of the functions that have marks, by the hash of the name */
    bool has_instrumentation; /* its functions call -finstrument-functions' hooks */
    bool has_v8;              /* by its symbol table */
    bool is_out_of_memory;
};

/* False when out of memory. */
bool module_plan_make(struct module_plan *plan, struct selection *selection, struct catalogue *catalogue);
void module_plan_free(struct module_plan *plan);

/* For the patterns that matched nothing. */
void module_plan_offer_names(const struct module_plan *plan, struct selection *selection);

void planning_add_patch(struct planning *planning, struct trace_patch patch);
/* Adds to the head of a block of skipped functions. */
void skipped_add(struct bytes *block, uint32_t module, const char *name, const char *reason);

/* The parts, in their order. */
void plan_marks(struct planning *planning);
void plan_imports(struct planning *planning);
void plan_entries(struct planning *planning);
void plan_managed(struct planning *planning);
