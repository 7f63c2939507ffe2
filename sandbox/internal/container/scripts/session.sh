export LC_ALL=C

# A record begins with two slashes, which no path holds.
format='//%f %u %s %i %y %z %h %n'

# look FOLDER NAME... goes down as far as there are real folders, and describes where it stopped.
look() {
    at=$1 depth=0
    shift
    for name; do
        [ -d "$at" ] && [ ! -L "$at" ] || break
        [ -x "$at" ] || fail 'Permission denied'
        [ -e "$at/$name" ] || [ -L "$at/$name" ] || break
        at=$at/$name depth=$((depth + 1))
    done
    printf '%s\0' $depth
    stat -c "$format" "$at" || exit
    printf '\0'
    [ ! -L "$at" ] || targets "$at"
}

# targets LINK... prints each with its target, which is empty if it is a link no longer.
targets() {
    for link; do
        printf '%s\0' "$link"
        readlink "$link" || [ $? -lt 128 ] || fail 'the listing was killed'
        printf '\0'
    done
}

# list FOLDER TEST... describes all in a folder but for what is below a match of find's
# TESTs. The first record is the present time, and its owner the present user.
list() {
    cd "$1" || exit
    shift
    : >|/.baton/clock.$$ && stat -c "$format" /.baton/clock.$$ || exit
    find . \( "$@" \) -prune -exec stat -c "$format" {} + -o -exec stat -c "$format" {} +
    [ $? -lt 128 ] || fail 'the listing was killed'
}

# receive DRAFT PATH SIZE MODE TIME takes a file from stdin, and replaces PATH only with all of it.
receive() {
    trap 'rm -f "$draft"' EXIT
    trap 'exit 1' HUP PIPE TERM
    draft=$1
    mkdir -p "${1%/*}" && head -c "$3" >"$1" || exit
    [ "$(stat -c %s "$1")" = "$3" ] || fail 'the transfer was cut short'
    [ -z "$4" ] || chmod "$4" "$1" || exit
    [ -z "$5" ] || TZ=UTC0 touch -t "$5" "$1" || exit
    mv -fT "$1" "$2" && look "$2"
}

fail() {
    echo "$*" >&2
    exit 1
}

# serve TOKEN answers one request a line. Any other line is the rest of a failed transfer.
serve() {
    # containerd closes stdin when stderr is closed.
    exec 3>&1 4>&2 2>/dev/null
    trap 'rm -f /.baton/clock.$$' EXIT
    while IFS= read -r line && [ "${line%% *}" = "$1" ]; do
        errors=$(eval "${line#* }" 2>&1 >&3 3>&-)
        say "$? $errors"
    done
}
