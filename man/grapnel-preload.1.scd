grapnel-preload(1)

# NAME

grapnel-preload - put a preload library in force where LD_PRELOAD fails

# SYNOPSIS

*grapnel preload* [_option_...] _lib_ -- _cmd_ [_argument_...]

# DESCRIPTION

Runs _cmd_ with _lib_, an ordinary library for *LD_PRELOAD*, and patches every
other definition of its functions to lead to it. That catches the calls that a
library makes to itself under *-Bsymbolic* or protected visibility, and those of
*RTLD_DEEPBIND* plugins. *dlsym*(RTLD_NEXT) in _lib_ still gives the original.
A child that is started with an emptied environment gets the library back.

When _cmd_ ends, it says on stderr which overrides could not be forced, such as
inlined ones. If all could, it prints nothing.

# OPTIONS

*--except* _pattern_
	Leave the functions or modules that match to *LD_PRELOAD* alone: a glob, or
	after *re:* a POSIX extended regular expression.

*--wait*
	Also wait for the descendants of _cmd_. A daemon needs it, since nothing is
	forced that is loaded after grapnel has gone.

*--check*, *--format*, *-o*, *--output*
	As for *grapnel-why*(1), as is the exit status.

# SEE ALSO

*grapnel-why*(1), *ld.so*(8)
