libgrapnel(3)

# NAME

libgrapnel - hook functions, capture stacks and track threads in this process

# SYNOPSIS

*cc* _app.c_ *$(pkg-config --cflags --libs grapnel)*

In CMake, after *find_package(grapnel)*, link *grapnel::grapnel* or
*grapnel::grapnel_static*.

# DESCRIPTION

The library needs only libc, works from C and C++, and never prints, exits or
aborts. The headers state each function's contract.

## <grapnel/unwind.h>

*grapnel_backtrace*(), *grapnel_backtrace_from*(), *grapnel_walk_end_text*()
	Capture the calling thread's stack as *backtrace*(3) does, or from the
	context of a signal. Async-signal-safe from the first call.

## <grapnel/hook.h>

*grapnel_hook_install*(), *grapnel_hook_remove*()
	Intercept a group of functions, all or none, through import slots and
	export tables or by patching their entries. Other threads may run meanwhile.

*grapnel_hook_coverage*()
	Say which modules a hook reaches.

*grapnel_hook_enter*(), *grapnel_hook_leave*()
	Guard a replacement against recursion.

## <grapnel/threads.h>

*grapnel_threads_start*(), *grapnel_threads_stop*()
	Track this process's threads, as *grapnel-threads*(1) does from outside.

*grapnel_threads_take_snapshot*(), *grapnel_threads_snapshot_bytes*(), *grapnel_threads_snapshot_free*()
	Copy the records, for *libgrapnel-inspect*(3) to report on.

## <grapnel/api_table.h>

Macros with which a library makes its own API hookable. They need no linking.

# RETURN VALUE

A function that can fail returns an *enum grapnel_status*, which is *GRAPNEL_OK*
on success. On failure it fills the *struct grapnel_error* that it was given, if
that is not NULL.

# SEE ALSO

*grapnel*(1), *libgrapnel-inspect*(3); libraries.md in grapnel's documentation.
