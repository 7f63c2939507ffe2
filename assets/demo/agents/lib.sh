# What the demo's agents share. They are scripts, not models, but baton treats them like any
# other agent: they speak the Agent Client Protocol, one line of JSON at a time, on stdin and stdout.

# beat paces the story. It does nothing in a headless demo.
beat() { [ -z "$DEMO_PACED" ] || sleep 0.6; }

# await CUE keeps the agent at work until the story gives that cue.
await() { until [ -e "$DEMO_CUES/$1" ]; do sleep 0.05; done; }

# quoted TEXT prints TEXT as a JSON string. The story's texts hold no control character but the line break.
quoted() {
    printf '%s\n' "$1" | sed 's/[\\"]/\\&/g' | {
        separator=
        printf '"'
        while IFS= read -r text; do
            printf '%s%s' "$separator" "$text"
            separator='\n'
        done
        printf '"'
    }
}

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }

update() {
    send '"method":"session/update","params":{"sessionId":"demo","update":{'"$1"'}}'
    beat
}

say() {
    count=$((count + 1))
    update '"sessionUpdate":"agent_message_chunk","messageId":"'$count'","content":{"type":"text","text":'"$(quoted "$1")"'}'
}

# tool KIND TITLE [OUTPUT] reports a tool call that has finished.
tool() {
    count=$((count + 1))
    output='{"type":"content","content":{"type":"text","text":'"$(quoted "${3-}")"'}}'
    update '"sessionUpdate":"tool_call","toolCallId":"'$count'","status":"completed","kind":"'"$1"'","title":'"$(quoted "$2")"',"content":['"$output"']'
}

# edit FILE SCRIPT changes FILE with sed.
edit() {
    edited=$(sed "$2" "$1") && printf '%s\n' "$edited" >"$1"
    tool edit "$1"
}

# append FILE LINE...
append() {
    file=$1
    shift
    printf '%s\n' "$@" >>"$file"
    tool edit "$file"
}

run_tests() { tool execute 'sh test.sh' "$(sh test.sh 2>&1 | tail -n 1)"; }

# ask COMMAND asks for permission to run it, and waits for any answer.
ask() {
    count=$((count + 1))
    call='{"toolCallId":"'$count'","kind":"execute","title":'"$(quoted "$1")"'}'
    options='{"optionId":"yes","name":"Allow","kind":"allow_once"},{"optionId":"no","name":"Reject","kind":"reject_once"}'
    send '"id":"ask","method":"session/request_permission","params":{"sessionId":"demo","toolCall":'"$call"',"options":['"$options"']}'
    while IFS= read -r reply; do
        case $reply in *'"id":"ask"'*) return ;; esac
    done
}

# serve STEP... answers each prompt with the next of these functions.
serve() {
    count=0
    while IFS= read -r request; do
        id=${request#*'"id":'}
        case $request in
        *'"method":"initialize"'*) result='"protocolVersion":1,"agentInfo":{"name":"a script"}' ;;
        *'"method":"session/new"'*) result='"sessionId":"demo"' ;;
        *'"method":"session/prompt"'*)
            if [ $# -eq 0 ]; then
                say 'I am a script, and my part is over. To try real agents, quit and run baton in a repository of yours.'
            else
                $1
                shift
            fi
            result='"stopReason":"end_turn"'
            ;;
        *) continue ;;
        esac
        send '"id":'"${id%%,*}"',"result":{'"$result"'}'
    done
}
