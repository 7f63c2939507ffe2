. ../agents/lib.sh

implement() {
    say 'My turn. Following the plan.'
    tool read PLAN.md
    tool write upload.sh
    cat >upload.sh <<'END'
# upload FILE: tries three times to send FILE.
upload() {
    try=1
    while [ "$try" -lt 3 ]; do
        send "$1" && return 0
        try=$((try + 1))
    done
    return 1
}
END
    tool edit cases.sh
    echo "check 'survives two drops' 2 sent" >>cases.sh
    run sh test.sh && return
    hold 'reading the failure…'
    return 1
}

fix() {
    say 'The reviewer is right: the loop stops one try short.'
    tool edit upload.sh
    fixed=$(sed 's/-lt 3/-le 3/' upload.sh)
    printf '%s\n' "$fixed" >upload.sh
    grep -e '-le 3' upload.sh | sed 's/^/+/' | quote
    run sh test.sh || return
    hold 'tidying up…'
}

# The bad turn. Its damage is done by shell commands, which no edit tool would record.
hurry() {
    say 'Retries are what makes it slow. Taking them out.'
    tool run 'sed s/3/1/ upload.sh; rm PLAN.md'
    hasty=$(sed 's/-le 3/-le 1/; s/three times/once/' upload.sh)
    printf '%s\n' "$hasty" >upload.sh
    rm PLAN.md
    tool edit cases.sh
    cases=$(grep -v 'two drops' cases.sh)
    printf '%s\n' "$cases" >cases.sh
    run sh test.sh
    say 'Faster, and all green!'
}

# The stall. It signals its turn as an agent's hooks do, and its child asks a question.
release() {
    "$DEMO_BATON" signal start 'Release it' || return
    tool run 'sh publish.sh'
    sh ../agents/publish.sh
    say 'Nothing was published.'
    "$DEMO_BATON" signal end
}

play 'turn implement' 'turn fix' 'turn hurry' release
