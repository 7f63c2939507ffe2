. "$DEMO_AGENTS/lib.sh"

# It changes the line that the coder changes too.
add_log() {
    tool read test.sh
    tool read upload.sh
    edit upload.sh 's/^    send "$1"$/& \&\& log "sent $1"/'
    run_tests
    await logger
    say 'Each upload is logged.'
}

# Its second prompt is baton's, which names the conflict.
resolve() {
    say "$(sed -n '/^<<<<<<</,/^>>>>>>>/p' upload.sh)"
    await resolve
    edit upload.sh '/^<<<<<<</,/^>>>>>>>/c\
\    for try in 1 2 3; do\
\        send "$1" && log "sent $1" && return\
\    done'
    run_tests
    say 'Merged: it retries, and it logs.'
}

serve add_log resolve
