libgrapnel-inspect(3)

# NAME

libgrapnel-inspect - name addresses, read other programs' stacks, write thread reports

# SYNOPSIS

*cc* _app.c_ *$(pkg-config --cflags --libs grapnel-inspect)*

In CMake, after *find_package(grapnel)*, link *grapnel::inspect* or
*grapnel::inspect_static*.

# DESCRIPTION

A handle is for one thread at a time, and nothing here is signal-safe. Failure is
reported as in *libgrapnel*(3). The headers state each function's contract.

## <grapnel/symbols.h>

*grapnel_symbols_open*(), *grapnel_symbols_open_with*(), *grapnel_symbols_close*()
	Open an ELF file of any CPU, with its debug file.

*grapnel_symbols_lookup*(), *grapnel_symbols_search*()
	Give the function, line and inlined calls at an address; or the symbols that
	match a pattern.

*grapnel_symbols_warning*()
	Say why an answer may be partial.

## <grapnel/target.h>

*grapnel_target_open*(), *grapnel_target_run*(), *grapnel_target_close*()
	Open a process, a core or a Linux kernel; let a live one run.

*grapnel_target_stacks*(), *grapnel_target_modules*(), *grapnel_target_register*(), *grapnel_target_read*()
	Read its stacks, modules, registers and memory.

*grapnel_target_name*(), *grapnel_target_address*(), *grapnel_target_search*()
	Go from an address to a name, and back.

*grapnel_target_warning*()
	Say what could not be seen.

## <grapnel/report.h>

*grapnel_report_open*(), *grapnel_report_close*()
	Name a snapshot of threads that *libgrapnel*(3) took.

*grapnel_report_count*(), *grapnel_report_print*(), *grapnel_report_write*()
	Count its leaks, or write it in a format of *grapnel-threads*(1).

# SEE ALSO

*grapnel-sym*(1), *grapnel-bt*(1), *libgrapnel*(3); libraries.md in grapnel's
documentation.
