grapnel-trace(1)

# NAME

grapnel-trace - record each call of a program and its time

# SYNOPSIS

*grapnel trace* [_option_...] -- _cmd_ [_argument_...]

*grapnel trace* *-p* _pid_ [*-o* _file_]

# DESCRIPTION

Runs _cmd_, a dynamically linked glibc program or a script, and records the
calls of all its threads and children in one file. With neither *-f* nor
*--calls* it traces every function of the executable, and its calls into
libraries. It ends by printing the top of the report on stderr.

A _pattern_ is a glob, or after *re:* a POSIX extended regular expression, over
symbols and demangled names. _module_!_pattern_ narrows it to modules.

# OPTIONS

*-f*, *--function* _pattern_
	Trace these functions: of the executable, unless it names a module.

*--calls* _pattern_
	Trace these calls from the executable into libraries.

*-x*, *--exclude* _pattern_
	Leave these out.

*--depth* _n_
	Keep calls only down to this depth.

*--min-time* _duration_
	Keep only calls that take this long: a number with *ns*, *us*, *ms* or *s*.

*--last* _size_
	Be a flight recorder: keep only this much of the newest calls, and write them
	when the program ends, however it does. If grapnel is killed too, the file has
	them up to about a second before. A _size_ takes *K*, *M* or *G*.

*-p*, *--pid* _pid_
	Save what the flight recorder of that process holds now.

*--max-size* _size_
	Stop recording at this size; 1G by default.

*--wait*
	Also wait for the descendants of _cmd_, such as a daemon.

*-o*, *--output* _file_
	Instead of _grapnel.trace_. *%p* is the pid and *%e* the program's name.

# EXIT STATUS

That of _cmd_, or 128 plus its signal. 125 if grapnel failed, could not observe
_cmd_ or write the trace, or no pattern matched anything. 126 if _cmd_ cannot be
run, and 127 if it is not found. With *-p*: 0, 1 for a failure, 2 for bad usage.

# SEE ALSO

*grapnel-report*(1), and the installed page _docs/trace.md_.
