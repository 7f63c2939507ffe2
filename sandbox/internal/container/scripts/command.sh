count_memory_kills() {
    kills=0
    for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        while read -r name count; do
            [ "$name" != oom_kill ] || kills=$count
        done <$file
    done
}

# run PROGRAM ARG... stays above the program to say when that has ended, since a process
# left in the background keeps the streams open. The caller defines prepare and finish.
run() {
    exec 3>&2 2>/dev/null
    trap : HUP INT QUIT TERM PIPE ALRM USR1 USR2
    count_memory_kills
    before=$kills
    (
        prepare || exit
        case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v -- "$1" >/dev/null ;; esac || { say no-program && exit; }
        say started
        exec "$@" 2>&3 3>&-
    )
    code=$?
    finish
    count_memory_kills
    [ "$kills" = "$before" ] || code="$code memory"
    say "$code"
    [ -n "$terminal" ] || say >&3
}
