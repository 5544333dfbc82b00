# shellcheck shell=bash disable=SC2034,SC2154 # _init_completion sets cur, prev, words, cword and split
# Completion for bash, on top of bash-completion.
# @suggest@

_grapnel() {
    local cur prev words cword split command='' answer whole last count own i
    _init_completion -s || return
    _get_comp_words_by_ref -n '=:@' -w whole -i last
    count=$(_grapnel_own_words "${1/#\~/$HOME}" "${whole[@]:1:last}")
    if [[ $count ]]; then
        # COMP_WORDS has the same text, but is also split at those characters.
        printf -v own %s "${whole[@]:0:count}"
        for ((i = 0; ${#own} && i < COMP_CWORD; i++)); do
            own=${own:${#COMP_WORDS[i]}}
        done
        _command_offset "$i"
        return
    fi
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
