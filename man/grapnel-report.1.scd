grapnel-report(1)

# NAME

grapnel-report - read a trace

# SYNOPSIS

*grapnel report* [_option_...] [_file_]

# DESCRIPTION

Reads _file_, or _grapnel.trace_, as *grapnel-trace*(1) wrote it on any machine.
It may be a pipe, or *-* for stdin.
What the trace lacks is said on stderr: functions that were not patched, dropped
calls, and damage to the file.

# OPTIONS

*--format* _name_
	*text* (the default) has each function's calls and times. *tree* has the
	calls of each thread in order. *html* is one page with a flame graph and the
	table. *json*, *perfetto*, *pprof* and *folded* are for other tools.

*--sort* _key_
	*total* (the default), *self*, *calls*, *min*, *mean*, *max* or *name*.

*--top* _n_
	Only the first _n_ functions.

*--slowest* _n_
	The _n_ calls that stand out most from their function's others, with their
	callers and what ran inside them. For *text* and *json*.

*--thread* _tid_
	Only this thread.

*--min-time* _duration_
	Only calls that took this long: a number with *ns*, *us*, *ms* or *s*.

*-o*, *--output* _file_
	Write there. Without *--format*, its extension picks the format.

# EXIT STATUS

0, also if only a part of the trace could be read. 1 for a failure, and 2 for
bad usage.

# SEE ALSO

*grapnel-trace*(1), and the installed page _docs/trace.md_.
