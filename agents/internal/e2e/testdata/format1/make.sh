#!/usr/bin/env bash
# How the archives here were made. They are what the first release stored, so never
# make them again: a later format gets a folder of its own.
#
#   .ci/engines/with docker make.sh BATON OUT
#
# /opt is private in there.
set -euo pipefail
baton=$1 out=$2 century=876000h consent=--unsafe-allow-host-commands
baton() { env -i BATON_HOME=/opt/example/home HOME=/opt/example PATH=/usr/bin:/bin DOCKER_HOST=unix:///opt/docker.sock "$baton" "$@"; }
begin() {
    rm -rf /opt/example && mkdir -p /opt/example/{home,project} && cd /opt/example/project
    printf '[checkpoints]\nkeep = "%s"\n' $century >../home/config.toml
    for name in a b gone; do echo old >$name; done
}
pack() {
    baton server stop
    tar -C /opt/example --sort=name --owner=0 --group=0 --numeric-owner --exclude=./home/state/run -czf "$out/$1.tar.gz" .
    for name in "${@:2}"; do baton rm "$name" --force; done
    baton server stop
}

begin
printf '[sandbox]\nname = "api"\nttl = "%s"\n[agents.coder]\n[agents.reviewer]\nmode = "read_only"\n' $century >baton.toml
baton up --trust $consent
baton turn api coder -- sh -c 'echo new >a; rm gone; mkdir d; printf "\0\1" >d/binary; printf "#!/bin/sh\n" >d/run; chmod 755 d/run; ln -s a link'
echo outside >b
baton turn api coder -- sh -c 'echo more >>b; exit 3' || true
baton turn api coder -- sh -c 'echo wrong >mistake'
baton undo api 4
baton pane open api shell -- sh -c 'echo hello from "$0"' 'a pane'
baton pane wait api shell
mkdir ../source && cp -a a b ../source && echo old >../source/gone
baton new copy ../source --copy --ttl $century $consent
baton attach copy coder
baton turn copy coder -- sh -c 'echo copy >a; echo copy >b; echo copy >c; rm gone'
baton call $consent --user ada -- sh -c 'mkdir d; echo kept >d/note; ln -s d/note link'
pack local api copy

begin
ln -s "${BATON_TEST_DOCKER#unix://}" /opt/docker.sock
baton new api --provider docker --image localhost/busybox:test --copy --ttl $century
baton attach api coder
baton turn api coder -- sh -c 'echo new >a; rm gone; mkdir d; echo new >d/c; ln -s a link'
baton stop api --no-flush
pack container api
