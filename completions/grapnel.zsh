#compdef grapnel
# @suggest@

_grapnel() {
    local program=${(Q)words[1]/#\~/$HOME} command previous=$words[CURRENT-1] answer
    local -a typed=("${(@)words[2,CURRENT]}")
    local count=$(emulate -L sh; _grapnel_own_words "$program" "${typed[@]}")
    if [[ -n $count ]]; then
        compset -n $((count + 1))
        _normal
        return
    fi
    ((CURRENT < 3)) || command=$words[2]
    if compset -P 1 '--*='; then
        previous=${IPREFIX%=}
    fi
    answer=$(emulate -L sh; _grapnel_suggest "$program" "$command" "$previous" "$PREFIX")
    case $answer in
    files) _files ;;
    directories) _files -/ ;;
    pids) _pids ;;
    ?*)
        local -a entries=(${(f)answer//$'\t'/:})
        _describe argument entries
        ;;
    esac
}

_grapnel "$@"
