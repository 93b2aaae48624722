"""RockStandIn's server in a container. It answers one JSON request on each connection."""

import base64
import json
import os
import socketserver
import subprocess
import sys

CUT_SECONDS = float(sys.argv[1])


def execute(request):
    try:
        done = subprocess.run(
            request["command"],
            timeout=min(request["timeout"], CUT_SECONDS),
            env={**os.environ, **request.get("env", {})},
            cwd=request.get("cwd"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return {"stdout": "", "stderr": "", "exit_code": -1}
    return {
        "stdout": done.stdout.decode(errors="backslashreplace"),
        "stderr": done.stderr.decode(errors="backslashreplace"),
        "exit_code": done.returncode,
    }


def upload(request):
    try:
        os.makedirs(os.path.dirname(request["target_path"]), exist_ok=True)
        with open(request["target_path"], "wb") as file:
            file.write(base64.b64decode(request["file"]))
    except OSError:
        return {"success": False, "message": ""}
    return {"success": True, "message": ""}


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        request = json.load(self.rfile)
        result = upload(request) if "file" in request else execute(request)
        self.wfile.write(json.dumps(result).encode())


server = socketserver.ThreadingUnixStreamServer("/tmp/local_files/new", Handler)
os.chmod("/tmp/local_files/new", 0o777)
os.rename("/tmp/local_files/new", "/tmp/local_files/socket")
server.serve_forever()
