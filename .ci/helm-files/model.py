"""A chat-completions server whose replies .ci/helm can hold back, and which logs every call.

A question is "item N". A call is an agent's `start`, its `answer` after a command, or a `judge`.
It waits while the file hold-KIND holds a number of at most N.
"""

import json
import re
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ADDRESS, KEY, WORK = sys.argv[1], sys.argv[2], Path(sys.argv[3])


def held(kind, item):
    hold = WORK / f"hold-{kind}"
    return hold.exists() and item >= int(hold.read_text() or 0)


def reply(request, item):
    last = request["messages"][-1]
    if request["model"] == "judge":
        return "judge", {"content": "Rating: [[10]]"}
    if last["role"] == "tool":
        return "answer", {"content": f"ANSWER: {last['content'].split()[0]}"}
    if "tools" not in request:
        return "start", {"content": f"ANSWER: {item * 7}"}
    shell = {"name": "shell", "arguments": json.dumps({"command": f"echo $(({item} * 7))"})}
    return "start", {"tool_calls": [{"id": "call", "type": "function", "function": shell}]}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.send_error(401)
        item = int(re.search(r"item (\d+)", text)[1])
        kind, message = reply(json.loads(text), item)
        with open(WORK / "calls", "a") as calls:
            calls.write(f"{kind} {item}\n")
        while held(kind, item):
            time.sleep(0.5)
        reason = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"message": {"role": "assistant", **message}, "finish_reason": reason}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


ThreadingHTTPServer.request_queue_size = 256
ThreadingHTTPServer((ADDRESS, 8600), Model).serve_forever()
