"""Stands in for Prometheus and prometheus-adapter: the custom metrics API, from pods' /metrics."""

import json
import re
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

ADDRESS, CERTIFICATE = sys.argv[1:]
VERSION = "custom.metrics.k8s.io/v1beta2"


def values(namespace, selector, metric):
    command = ["kubectl", "get", "pods", "-n", namespace, "-l", selector, "-o", "json"]
    for pod in json.loads(subprocess.check_output(command))["items"]:
        try:
            page = urlopen(f"http://{pod['status']['podIP']}:9100/metrics", timeout=3).read()
        except (KeyError, OSError):
            continue
        for value in re.findall(rf"^{metric}{{.*}} (\S+)$", page.decode(), re.MULTILINE):
            name = pod["metadata"]["name"]
            yield {
                "describedObject": {"kind": "Pod", "namespace": namespace, "name": name},
                "metric": {"name": metric},
                "value": value,
            }


class Metrics(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        asked = re.search(r"/namespaces/([\w-]+)/pods/[^/]+/(\w+)$", url.path)
        if asked:
            items = list(values(asked[1], parse_qs(url.query)["labelSelector"][0], asked[2]))
            body = {"kind": "MetricValueList", "apiVersion": VERSION, "items": items}
        elif url.path == f"/apis/{VERSION}":
            metric = {"name": "pods/evalpipe_stage_unfinished", "kind": "MetricValueList"}
            resources = [{**metric, "namespaced": True, "verbs": ["get"]}]
            body = {"kind": "APIResourceList", "groupVersion": VERSION, "resources": resources}
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = ThreadingHTTPServer((ADDRESS, 8601), Metrics)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(CERTIFICATE)
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
