#!/bin/sh
# Films the README's moving picture from a real run of the demo. It takes a minute, and plays at the speed of that run.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/" . ./agents/internal/dev/picture
BATON_HOME=$work "$work/picture" -cols 120 -rows 32 -film 'demo 2/' -until 'That is baton' "$work/baton" demo >"$work/out.svg"
mv "$work/out.svg" assets/workbench.svg
