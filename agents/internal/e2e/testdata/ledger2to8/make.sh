#!/usr/bin/env bash
# How the archives here were made. Each is the state that a ledger's last commit left, so never make them again.
#
#   unshare --map-root-user --mount --net make.sh BATON VERSION OUT
#
# From 2 to 8, BATON is built from fd6e8f0, f90d6b8, d933301, 888f25a, fcaaadb, e960e8a and 8083f36. It needs git, ip and python3.
set -euo pipefail
version=$2 out=$3 century=876000h
exec 3<"$1"
mount -t tmpfs scratch /opt && ip link set lo up
cat <&3 >/opt/baton && chmod +x /opt/baton
exec 3<&-

clean() { env -i BATON_HOME=/opt/example/home HOME=/opt/example PATH=/usr/bin:/bin "$@"; }
baton() { clean /opt/baton "$@"; }
git() { clean git "$@"; }
turn() { baton turn api coder -- sh -ec "$1"; }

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

mkdir -p /opt/example/{home,project} && cd /opt/example/project
printf '[checkpoints]\nkeep = "%s"\n[profiles.builtin]\nurl = "http://127.0.0.1:8000"\nmodel = "small"\n' $century >../home/config.toml
seq 10 >poem
git init -q -b main --template= && git config user.name Me && git config user.email me@example.com
git add . && git commit -qm first
baton new api --ttl $century --unsafe-allow-host-commands
baton attach api coder
turn 'echo new >new'
turn 'sed -i s/^1$/one/ poem'
turn 'echo wrong >mistake'
baton restore api 2 --force
baton attach api helper --profile builtin
baton pane wait api helper --text '>'
baton pane send api helper 'What is the poem about?' --enter
baton pane wait api helper --text 'It counts to ten.'
until baton turns api --json | grep -q '"agent":"helper"'; do sleep 0.1; done
if ((version >= 7)); then # The commands came later than their tables.
    baton commit api 1 -m 'Add new'
    baton seen api 1
    baton comment api 2 poem:1 'Why a word?'
fi
baton server stop
tar -C /opt/example --sort=name --owner=0 --group=0 --numeric-owner --hard-dereference \
    --exclude=./home/state/{run,bin,ledger.db-reserve} -czf "$out/$version.tar.gz" .
