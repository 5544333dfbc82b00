/* The input is lines for the shell, on a small kernel. Each is also completed, as if Tab followed it. */
#include "fuzz.h"
#include "made_kernel.h"

#include "cli/shell_completion.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct shell shell;
    const struct target_options options = {.lists_tasks = true, .sysroot = "/nonexistent", .interrupt_fd = -1};
    if (!shell.page.stream)
        page_open(&shell.page, fopen("/dev/null", "we"));
    if (kernel_open(&options, made_machine(true, NULL, 0), &shell.target, NULL) != GRAPNEL_OK)
        abort();
    shell.tid = -1;
    char *text = strndup((const char *)data, size);
    /* Regular expressions are libc's to parse, and some take it minutes. */
    for (char *rest = text && !strstr(text, "re:") ? text : NULL, *line; (line = strsep(&rest, "\n"));) {
        bool has_listed = false;
        free(shell_complete(&shell, line, &has_listed));
        shell_execute(&shell, line, NULL);
    }
    free(text);
    target_close(shell.target);
    return 0;
}
