/* The sanitized command's options. They are built in, since the environment would pass them on to the programs that it
 * runs. Reports go to files, where one is found even if the test expects a failure. */

#ifndef REPORTS
#define REPORTS "."
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers' names */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* Tests preload libraries, and trace the command, as the leak check would have to. */
const char *__asan_default_options(void)
{
    return "log_path=" REPORTS "/report:handle_abort=1:allocator_may_return_null=1:disable_coredump=0:"
           "verify_asan_link_order=0:detect_leaks=0";
}

/* gcc's UBSan only writes to stderr, so it aborts for AddressSanitizer to report. */
const char *__ubsan_default_options(void)
{
    return "abort_on_error=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */
