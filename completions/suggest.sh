# shellcheck shell=dash
# What may come next on a command line of grapnel's, for each shell. Commands and options are read from --help.

# Prints "NAME<tab>DESCRIPTION<tab>VALUE" for each entry of the help on stdin. VALUE is FILE, say, or empty.
_grapnel_entries() {
    awk -v start="$1" '
        function finish(i) { for (i = 1; i <= count; i++) print names[i] "\t" text "\t" value; count = 0 }
        $0 ~ start {
            finish()
            count = split($1 ~ /,$/ ? $1 $2 : $1, names, ",")
            sub(/^ *(-., )?[^ ]+/, "")
            value = /^ [A-Z]+( |$)/ ? $1 : ""
            sub(/^( [A-Z]+)? */, "")
            text = $0
            next
        }
        /^        / { sub(/^ +/, text ? " " : ""); text = text $0; next }
        { finish() }
        END { finish() }'
}

_grapnel_choices() {
    case "$1 $2" in
    "threads --format") echo text json matrix html pprof folded ;;
    "bt --format") echo text json folded ;;
    "report --format") echo text tree json html pprof folded perfetto ;;
    *" --format") echo text json ;;
    "bt --lines") echo all none own ;;
    "report --sort") echo total self calls min mean max name ;;
    esac | tr ' ' '\n'
}

# _grapnel_suggest GRAPNEL COMMAND PREVIOUS CURRENT, where COMMAND is empty while it is the word to complete.
# Prints "files", "directories" or "pids"; or lines of "WORD[<tab>DESCRIPTION]".
_grapnel_suggest() {
    local help options
    if [ -z "$2" ]; then
        case $4 in
        -*) printf '%s\n' --help --version ;;
        *) "$1" --help 2>/dev/null | _grapnel_entries '^  [a-z]' | cut -f 1,2 ;;
        esac
        return
    fi
    help=$("$1" "$2" --help 2>/dev/null) || return
    options=$(printf '%s\n' "$help" | _grapnel_entries '^  (-., |    )--[a-z]')
    case $(printf '%s\n' "$options" | awk -F '\t' -v name="$3" '$1 == name { print $3 }') in
    FILE | ADDRESS) echo files ;;
    DIR) echo directories ;;
    PID) echo pids ;;
    ?*) _grapnel_choices "$2" "$3" ;;
    *)
        case "$2 ${4:-x}" in
        "why "[!-]* | "preload "[!-]* | "shell "[!-]* | "report "[!-]*) echo files ;;
        *)
            printf '%s\n' "$options" | cut -f 1,2
            case $help in *" -- "*) printf -- '--\tthe program to run comes next\n' ;; esac
            ;;
        esac
        ;;
    esac
}
