. "$DEMO_AGENTS/lib.sh"

document() {
    tool read README.md
    tool read upload.sh
    tool read test.sh
    append README.md '' '## Usage' '' '    . ./upload.sh' '    upload report.csv'
    await docs
    say 'The README has an example.'
}

# The stall.
publish() {
    ask 'rsync README.md mirror:/srv/docs'
    say 'This is a demo, so nothing was published.'
}

explain() {
    append upload.sh '' '# upload fails if the file could not be sent.'
    say 'The comment is in.'
}

serve document publish explain
