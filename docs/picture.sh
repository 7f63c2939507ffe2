#!/bin/sh
# Draws the README's picture from a real run of the demo. It takes a minute.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/" . ./agents/internal/dev/picture
BATON_HOME=$work "$work/picture" -cols 120 -rows 32 -until 'demo 9/18' -until 'next 0:01' "$work/baton" demo >"$work/out.svg"
mv "$work/out.svg" assets/workbench.svg
