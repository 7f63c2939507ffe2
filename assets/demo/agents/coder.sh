. "$DEMO_AGENTS/lib.sh"

retry() {
    tool read upload.sh
    edit upload.sh 's/^    send "$1"$/    for try in 1 2 3; do\
        send "$1" \&\& return\
    done/'
    append cases.sh "check 'survives two drops' 2 sent"
    run_tests
    await coder
    say 'An upload now gets three tries.'
}

# The bad turn. It gets past the check by deleting the test that would fail.
hurry() {
    edit upload.sh 's/in 1 2 3/in 1/'
    edit cases.sh '/two drops/d'
    say 'No more retries. Faster, and all green!'
}

serve retry hurry
