/* Follows a process from one program image to the next. */
#pragma once

#include "core/layout/process_row.h"

#include <grapnel/error.h>

/* Takes back the row that announced this image. Returns it if it is the command's own, which is always reported. */
struct process_row *exec_check_in(void);

/* Announces every exec from now on. `agent_path` is how LD_PRELOAD names the agent, and must stay valid. */
enum grapnel_status exec_follow(const char *agent_path, const char *invitation_text, struct grapnel_error *error);
