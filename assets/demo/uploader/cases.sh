check 'sends a file' 0 sent
check 'reports a dead server' 99 lost
