. ./upload.sh

# The fake server drops its first $drops connections.
send() {
    calls=$((calls + 1))
    [ "$calls" -gt "$drops" ]
}

passed=0 failed=0

# check NAME DROPS WANTED
check() {
    calls=0 drops=$2 got=lost
    upload report.csv && got=sent
    if [ "$got" = "$3" ]; then
        passed=$((passed + 1))
        printf '\033[32mPASS\033[0m %s\n' "$1"
    else
        failed=$((failed + 1))
        printf '\033[31mFAIL\033[0m %s: %s after %s tries\n' "$1" "$got" "$calls"
    fi
}

. ./cases.sh
printf '%s passed, %s failed\n' "$passed" "$failed"
[ "$failed" -eq 0 ]
