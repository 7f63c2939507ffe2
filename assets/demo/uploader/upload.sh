# upload FILE: hands FILE to send. The caller provides send and log.
upload() {
    send "$1"
}
