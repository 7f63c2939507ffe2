# What the scripted agents share. They are not models: each prompt only tells a
# script to do its next step.

# beat paces the story. It does nothing in a headless demo.
beat() { [ -z "$DEMO_PACED" ] || sleep "${1:-0.7}"; }

say() { printf '\n\033[35m●\033[0m %s\n' "$1"; beat; }
tool() { printf '  \033[36m%-6s\033[0m %s\n' "$1" "$2"; beat; }

# quote shows its input as a tool's output.
quote() {
    while IFS= read -r line; do
        case $line in
        +*) line="$(printf '\033[32m%s\033[0m' "$line")" ;;
        esac
        printf '  \033[2m│\033[0m %s\n' "$line"
        beat 0.12
    done
    beat
}

# run shows a command and its output, and returns its exit code.
run() {
    tool run "$*"
    output=$("$@" 2>&1)
    code=$?
    printf '%s\n' "$output" | quote
    return "$code"
}

# hold keeps the turn until the director presses Enter.
hold() {
    stty -echo
    printf '  \033[2m%s\033[0m\n' "$1"
    read -r _
    stty echo
}

# turn STEP runs a function of this agent's script as one turn.
turn() { "$DEMO_BATON" turn "$BATON_SANDBOX" "$BATON_AGENT" -- sh "$0" "$1"; }

# play REPLY... answers one prompt with each. Inside a turn it runs that step.
play() {
    if [ -n "$step" ]; then
        "$step"
        exit
    fi
    printf '\033[1m%s\033[0m \033[2m(a script, not a model)\033[0m\n' "$BATON_AGENT"
    while printf '\n\033[1m> \033[0m' && read -r _; do
        if [ $# -eq 0 ]; then
            say 'My script is over. Press ctrl+] and then r to run a turn of your own.'
        else
            $1
            shift
        fi
    done
}

step=${1-}
