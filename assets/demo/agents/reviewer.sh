. ../agents/lib.sh

review() {
    say 'Reading, without the turn.'
    tool read upload.sh
    "$DEMO_BATON" file get "$BATON_SANDBOX" upload.sh | sed -n 3,7p | quote
    say 'The loop makes two tries, not three.'
}

patch() {
    sed 's/-lt 3/-le 3/' upload.sh >reviewer-was-here
}

overstep() {
    tool write upload.sh
    turn patch || say 'Refused. The fix is for the coder to make.'
}

play review overstep
