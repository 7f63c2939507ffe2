# upload FILE: hands FILE to send, which the caller provides.
upload() {
    send "$1"
}
