# Every exec begins here. $1 is the marker, and $2 is set on a terminal. What to do comes
# on stdin, so that no command line or environment is in an API's URL or log.
unset BATON_BOOT
marker="\\376$1" terminal=$2 nl='
'
say() { printf "$marker%s\\0" "$*"; }
if [ -n "$terminal" ]; then
    terminal=$(stty -g) && stty raw -echo || exit
else
    say >&2
fi
say
IFS= read -r line && eval "$line"
