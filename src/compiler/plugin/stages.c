#include "compiler/plugin/stages.h"

#include "compiler/ir/apply.h"
#include "compiler/ir/marks.h"
#include "compiler/ir/numbering.h"
#include "compiler/machine/apply.h"
#include "compiler/pass/callee.h"
#include "core/base/error.h"
#include "core/base/macros.h"

#include <grapnel/instrument.h>

#include <inttypes.h>

/* A note in the module says which stages these settings have been through, since clang may read its own bitcode. */
static const char *note_for(struct job *job, const char *stage)
{
    struct settings settings = job->settings;
    settings.values[SETTING_LIST] = settings.values[SETTING_PROTOTYPES] = NULL;
    return ENSURE(arena_print(&job->arena, "grapnel.%s.%" PRIx64, stage, settings_hash(&settings)));
}

static bool has_been(struct job *job, const char *stage)
{
    return LLVMGetNamedMetadataNumOperands(job->module, note_for(job, stage));
}

static void note(struct job *job, const char *stage)
{
    LLVMMetadataRef empty = LLVMMDNodeInContext2(job->context, NULL, 0);
    LLVMAddNamedMetadataOperand(job->module, note_for(job, stage), LLVMMetadataAsValue(job->context, empty));
}

static enum grapnel_status check_locations(struct job *job, const struct rule *rule)
{
    for (unsigned i = 0; i < rule->argument_count; i++)
        if (rule->arguments[i].kind == ARGUMENT_LINE && !LLVMGetNamedMetadataNumOperands(job->module, "llvm.dbg.cu"))
            return RULE_FAIL(&job->error, rule, rule->arguments[i].column, "there is no $line in ",
                             job_source_name(job), ", which has no debug locations\n", "compile it with -g");
    return GRAPNEL_OK;
}

static enum grapnel_status start(struct job *job)
{
    if (has_been(job, "started"))
        return GRAPNEL_OK;
    FOR_EACH_RULE (rule, &job->rules)
        if (rule->callee)
            TRY(callee_check(job, rule));
    if (job->settings.values[SETTING_CALLEES])
        return callees_isolate(job);

    FOR_EACH_RULE (rule, &job->rules)
        TRY(check_locations(job, rule));
    TRY(machine_schedule_rules(job));
    callees_spare(job);
    if (job->settings.values[SETTING_LATE])
        numbering_record(job);
    else
        TRY(ir_apply_rules(job));
    if (rule_set_has(&job->rules, PLACE_TIMED))
        marks_insert(job);
    note(job, "started");
    return GRAPNEL_OK;
}

static enum grapnel_status finish(struct job *job)
{
    if (!job->settings.values[SETTING_LATE] || !has_been(job, "started") || has_been(job, "finished"))
        return GRAPNEL_OK;
    note(job, "finished");
    return ir_apply_rules(job);
}

void stage_before_optimising(LLVMModuleRef module)
{
    struct settings settings = settings_from_environment();
    CLEANUP(job_close) struct job job;
    if (job_open(&job, module, &settings) != GRAPNEL_OK || start(&job) != GRAPNEL_OK)
        job_complain(&job);
}

void stage_after_optimising(LLVMModuleRef module)
{
    struct settings settings = settings_from_environment();
    CLEANUP(job_close) struct job job;
    /* The first stage has reported any bad rule. */
    if (job_open(&job, module, &settings) == GRAPNEL_OK && finish(&job) != GRAPNEL_OK)
        job_complain(&job);
}

__attribute__((visibility("default"))) enum grapnel_status grapnel_instrument(LLVMModuleRef module, const char *rules,
                                                                              struct grapnel_error *error)
{
    struct settings settings = {.values = {[SETTING_RULES] = rules}};
    CLEANUP(job_close) struct job job;
    if (job_open(&job, module, &settings) == GRAPNEL_OK && start(&job) == GRAPNEL_OK)
        return GRAPNEL_OK;
    return FAIL(error, job.error.status, job.error.message);
}
