. ../agents/lib.sh

plan() {
    say 'I have the turn. Looking at the uploader.'
    tool read upload.sh
    tool write PLAN.md
    cat >PLAN.md <<'END'
# Retries
- [ ] Try each upload three times before giving up
- [ ] Test a server that drops two connections
END
    quote <PLAN.md
    hold 'checking the plan…'
    say 'The plan is ready.'
}

tick() {
    say 'My turn again.'
    tool edit PLAN.md
    plan=$(sed 's/\[ \]/[x]/' PLAN.md)
    printf '%s\n' "$plan" >PLAN.md
    quote <PLAN.md
    say 'Both items are done.'
}

document() {
    tool edit upload.sh
    printf '\n# Fails if the file could not be sent.\n' >>upload.sh
    say 'The comment is in.'
}

finish() {
    tool edit PLAN.md
    printf '\nDone.\n' >>PLAN.md
    say 'The plan is closed.'
}

play 'turn plan' 'turn tick' 'turn document' 'turn finish'
