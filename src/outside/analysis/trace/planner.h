/* Answers the agents' requests while the program runs. The program can write anything into a request, so each is
 * copied and checked. */
#pragma once

#include "outside/analysis/trace/plan.h"

/* Start with the first two fields set. */
struct planner {
    struct selection *selection;
    struct catalogue *catalogue;
    struct module_set modules;
    VECTOR(struct module_plan *) plans;
    struct table by_module;
    bool is_out_of_memory;
};

void planner_answer(struct planner *planner, struct recording *recording);
/* Gives the patterns that matched nothing their near names. */
void planner_finish(struct planner *planner);
void planner_free(struct planner *planner);
