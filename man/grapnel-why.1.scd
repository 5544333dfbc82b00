grapnel-why(1)

# NAME

grapnel-why - say why an LD_PRELOAD did not take effect

# SYNOPSIS

*grapnel why* [_option_...] _lib_ -- _cmd_ [_argument_...]

# DESCRIPTION

Runs _cmd_ with _lib_ first in *LD_PRELOAD*, exactly as it is typed. When _cmd_
ends, reports on stderr for each function that _lib_ overrides which modules
reach it and which do not, with the cause and the fix. Libraries that are loaded
later and child processes are covered. Where _lib_ did not load, it says why.

It reports the calls that are linked, whether or not this run made them. Of
libc's calls to itself it reports only those that were made.

# OPTIONS

*--check*
	Fail unless _lib_ loaded in every process, and each override that is used
	has full effect.

*--wait*
	Also wait for the descendants of _cmd_, such as a daemon.

*--format* _name_
	*text* (the default) or *json*.

*-o*, *--output* _file_
	Write the report to _file_, or with *-* to stdout. *%p* is the pid and *%e*
	the program's name. Without *--format*, the extension *.json* picks JSON.

# CAUSES

For a function: *bound-locally*, *protected*, *not-exported*, *inlined*,
*renamed*, *shadowed*, *override-hidden*, *override-mangled*,
*version-mismatch*, *deepbind*, *other-namespace*, *dlsym-handle*, *unused*.

For the library: *static-executable*, *wrong-architecture*, *not-found*,
*missing-dependency*, *secure-execution*, *environment-cleared*.

The installed page _docs/preload.md_ explains each, and the JSON.

# EXIT STATUS

That of _cmd_, or 128 plus its signal. 66 if *--check* failed. 125 if grapnel
failed, _lib_ is no shared library, or *--check* could not see everything. 126
if _cmd_ cannot be run, and 127 if it is not found.

# SEE ALSO

*grapnel-preload*(1), *ld.so*(8)
