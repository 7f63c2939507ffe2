# The first process of a container. It exits once /.baton/alive has not changed for as many
# seconds as that file says, or at first as $1 says.
limit=$1 last= since=
while :; do
    read -r now rest </proc/uptime
    now=${now%.*} beat=
    [ ! -e /.baton/alive ] || read -r beat </.baton/alive
    if [ "$beat" != "$last" ] || [ -z "$since" ]; then
        last=$beat since=$now
        case ${beat#* } in '' | *[!0-9]*) ;; *) limit=${beat#* } ;; esac
    fi
    [ $((now - since)) -lt "$limit" ] || exit 0
    # Without sleep the image is about to be refused, so the spin is short.
    sleep $((${#beat} == 0 ? 2 : limit > 300 ? 30 : limit / 10 + 1))
done
