grapnel(1)

# NAME

grapnel - look inside native programs without changing them

# SYNOPSIS

*grapnel* _command_ [_argument_...]

*grapnel* *--help* | *--version*

# COMMANDS

*threads*
	Run a program; say which threads leaked, and which line started each. See
	*grapnel-threads*(1).

# EXIT STATUS

2 if there is no such command. Otherwise as that command's page says.

# SEE ALSO

*grapnel-threads*(1)
