. ./upload.sh

# The fake server drops its first $drops connections.
send() {
    calls=$((calls + 1))
    [ "$calls" -gt "$drops" ]
}

log() { :; }

passed=0 failed=0

# check NAME DROPS WANTED
check() {
    calls=0 drops=$2 got=lost
    upload report.csv && got=sent
    if [ "$got" = "$3" ]; then
        passed=$((passed + 1))
        echo "PASS $1"
    else
        failed=$((failed + 1))
        echo "FAIL $1: $got after $calls tries"
    fi
}

. ./cases.sh
printf '%s passed, %s failed\n' "$passed" "$failed"
[ "$failed" -eq 0 ]
