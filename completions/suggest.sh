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

# The entries of the options in HELP.
_grapnel_options() {
    printf '%s\n' "$1" | _grapnel_entries '^  (-., |    )--[a-z]'
}

# _grapnel_value_of OPTIONS NAME
_grapnel_value_of() {
    printf '%s\n' "$1" | awk -F '\t' -v name="$2" '$1 == name { print $3 }'
}

# _grapnel_own_words GRAPNEL COMMAND WORD..., up to the word to complete. If that belongs to the program to run, prints
# how many words come before the program.
_grapnel_own_words() {
    local help options count=2 operands=0
    [ $# -gt 2 ] && help=$("$1" "$2" --help 2>/dev/null) || return
    case $help in
    *" LIB -- "*) operands=1 ;;
    *" -- "*) ;;
    *) return ;;
    esac
    options=$(_grapnel_options "$help")
    shift 2
    while [ $# -gt 0 ]; do
        case $1 in
        --)
            [ $# -eq 1 ] || echo $((count + 1))
            return
            ;;
        -* | "")
            if [ $# -gt 1 ] && [ -n "$(_grapnel_value_of "$options" "$1")" ]; then
                shift
                count=$((count + 1))
            fi
            ;;
        *)
            [ $operands -gt 0 ] || { echo $count && return; }
            operands=0
            ;;
        esac
        shift
        count=$((count + 1))
    done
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
    options=$(_grapnel_options "$help")
    case $(_grapnel_value_of "$options" "$3") in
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
