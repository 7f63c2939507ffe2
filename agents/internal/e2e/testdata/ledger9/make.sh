#!/usr/bin/env bash
# How the archives here were made. They hold the formats that came with ledger 9, so never
# make them again: a later format gets a folder of its own.
#
#   unshare --map-root-user --mount --net make.sh BATON OLDER OUT
#
# OLDER is built from dd0854d, the last commit that wrote checkpoints of format 2. It needs git, ip and python3.
set -euo pipefail
out=$3 century=876000h consent=--unsafe-allow-host-commands
exec 3<"$1" 4<"$2"
mount -t tmpfs scratch /opt && mkdir /opt/bin && ip link set lo up
cat <&3 >/opt/bin/baton && cat <&4 >/opt/bin/older && chmod +x /opt/bin/*
exec 3<&- 4<&-

clean() { env -i BATON_HOME=/opt/example/home HOME=/opt/example PATH=/usr/bin:/bin "$@"; }
baton() { clean "/opt/bin/$binary" "$@"; }
git() { clean git "$@"; }
turn() { baton turn api "$1" -- sh -ec "$2"; }
begin() {
    binary=$1
    rm -rf /opt/example && mkdir -p /opt/example/{home,project} && cd /opt/example/project
    printf '[checkpoints]\nkeep = "%s"\n' $century >../home/config.toml
    seq 10 >poem && seq 2000 >long && printf 'a\0' >logo && printf '.env\ndeps/\n*.log\n' >.gitignore
    echo A=1 >.env && mkdir deps && echo lib >deps/lib && echo old >deps/other && echo old >tracked.log
    git init -q -b main --template= && git config user.name Me && git config user.email me@example.com
    git add . && git add -f tracked.log && git commit -qm first
    baton new api --ttl $century $consent
    baton attach api coder
}
pack() {
    baton server stop
    tar -C /opt/example --sort=name --owner=0 --group=0 --numeric-owner --hard-dereference \
        --exclude=./home/state/{run,bin,ledger.db-reserve} -czf "$out/$1.tar.gz" .
}
# Format 2 notes what git tracks and ignores. Format 3 stores the later versions of the long file as deltas.
edits() {
    turn coder 'sed -i s/^500$/five/ long; echo new >tracked.log; echo noise >ignored.log'
    turn coder 'sed -i s/^1000$/ten/ long'
    turn coder 'sed -i s/^1500$/fifteen/ long; sed -i s/^1$/one/ poem'
}

begin older
edits
pack checkpoints2

begin baton
edits
baton commit api 2 -m 'Spell ten'
turn coder 'echo wrong >mistake'
baton restore api 3 --force
baton seen api 1 2
baton comment api 3 poem:1 'Why a word?'
baton comment api 3 long:1500 --removed 'This was fine.'
python3 - <<'END' &
import http.server
class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"choices":[{"message":{"content":"It counts to ten."}}],"usage":{"prompt_tokens":1200,"completion_tokens":34}}')
http.server.HTTPServer(("127.0.0.1", 8000), Model).serve_forever()
END
trap 'kill $!' EXIT
until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done
printf '[profiles.builtin]\nurl = "http://127.0.0.1:8000"\nmodel = "small"\n' >>../home/config.toml
baton attach api helper --profile builtin
baton prompt api helper 'What is the poem about?' --wait
baton pane send api helper 'half a line' # It keeps the next prompt in the queue.
baton pane wait api helper --text 'half a line'
baton prompt api helper 'And the long file?'
mkdir ../source && seq 10 >../source/poem
baton new copy ../source --copy --ttl $century $consent
baton exec copy -- sed -i 's/^1$/copy/' poem
pack history

begin baton
baton attach api writer --draft --land review --check 'test -e new'
turn writer 'echo new >new; git add new; git commit -qm "Add new"; sed -i s/^10$/ten/ poem; echo B=2 >>.env; echo mine >deps/lib'
baton comment api now poem:10 --draft writer 'Why a word?'
baton attach api rival --draft --land review
turn rival 'sed -i s/^1$/rival/ poem; printf "r\0" >logo'
baton attach api early --draft
turn early 'sed -i s/^1$/early/ poem; printf "e\0" >logo'
if baton land api rival; then exit 1; fi
pack drafts
