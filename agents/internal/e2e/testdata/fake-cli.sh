# claude_line EVENT prints the hook's command from the settings that baton wrote.
claude_line() { sed -n "s/.*\"$1\":\[{\"hooks\":\[{\"type\":\"command\",\"command\":\"\([^\"]*\)\".*/\1/p" "$SETTINGS"; }

# hook EVENT JSON runs a hook. Claude Code's get next to no environment, to show that they need none.
hook() {
    line=$([ -z "$SETTINGS" ] || claude_line "$1")
    if [ -n "$line" ]; then
        set -- "$2" "$line" -i "GORACE=$GORACE" "BATON_PROMPT_WAIT=$BATON_PROMPT_WAIT"
    else
        set -- "$2" "exec baton __hook $BASE $1"
    fi
    payload=$1 line=$2
    shift 2
    printf %s "$payload" | env "$@" /bin/sh -c "echo \$\$ >'$HOME/tmp/hook'; $line" >"$HOME/tmp/said" 2>&1
}

# time_hook EVENT prints how long one of Claude Code's hooks took.
time_hook() {
    bash -c 'began=$EPOCHREALTIME; sh -c "$0" <<<{} >/dev/null && echo $((${EPOCHREALTIME/./} - ${began/./}))us' "$(claude_line "$1")"
}

# look busy|asking|idle shows that state as the CLI does.
look() {
    case $BASE:$1 in
    claude:*)
        mkdir -p ~/.claude/sessions
        echo "{\"status\":\"$1\"}" | sed s/asking/waiting/ >~/status
        mv ~/status ~/.claude/sessions/$CLI.json
        return
        ;;
    codex:busy) title='Working ⠦' ;;
    codex:asking) title='[ ! ] Action Required' ;;
    codex:idle) title=Ready ;;
    gemini:busy) title='✦  Ready to begin (project)' ;;
    gemini:asking) title='✋  Action Required (project)' ;;
    gemini:idle) title='◇  Ready (project)' ;;
    esac
    printf '\033]0;%s\007' "$title"
}
