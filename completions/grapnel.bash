# shellcheck shell=bash disable=SC2034,SC2154 # _init_completion sets cur, prev, words, cword and split
# Completion for bash, on top of bash-completion.
# @suggest@

_grapnel() {
    local cur prev words cword split i command='' answer
    _init_completion -s || return
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done
    ((cword < 2)) || command=${words[1]}
    answer=$(_grapnel_suggest "${1/#\~/$HOME}" "$command" "$prev" "$cur")
    case $answer in
    files) _filedir ;;
    directories) _filedir -d ;;
    pids) mapfile -t COMPREPLY < <(cd /proc && compgen -d -X '*[!0-9]*' -- "$cur") ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$(cut -f 1 <<<"$answer")" -- "$cur") ;;
    esac
}

complete -F _grapnel grapnel
