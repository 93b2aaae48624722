"""A stand-in for a network plug-in that enforces NetworkPolicy, which no package here provides.

Like a real one, it filters on the node by a pod's address, a moment after the pod has started, and
lets the node itself reach every pod. It knows only `matchLabels`, and takes any rule to allow
everything in its direction. In a namespace whose name ends in "-unenforced", it ignores policies.
"""

import json
import os
import queue
import ssl
import subprocess
import threading
import time
import urllib.request

PODS = "api/v1/pods"
POLICIES = "apis/networking.k8s.io/v1/networkpolicies"


def watch(path, changes):
    """Puts (path, every object at that path) in the queue after each change."""
    request = urllib.request.Request(
        f"https://127.0.0.1:{os.environ['API_PORT']}/{path}?watch=true&resourceVersion=0",
        headers={"Authorization": f"Bearer {os.environ['API_TOKEN']}"},
    )
    trust = ssl.create_default_context(cafile="api.crt")
    while True:
        objects = {}
        try:
            for line in urllib.request.urlopen(request, context=trust):
                event = json.loads(line)
                uid = event["object"]["metadata"]["uid"]
                objects[uid] = event["object"]
                if event["type"] == "DELETED":
                    del objects[uid]
                changes.put((path, list(objects.values())))
        except (OSError, KeyError) as error:
            print(path, repr(error), flush=True)
            time.sleep(1)


def denies(policies, pod, direction):
    labels = pod["metadata"].get("labels", {})
    specs = [
        policy["spec"]
        for policy in policies
        if policy["metadata"]["namespace"] == pod["metadata"]["namespace"]
        and direction in policy["spec"]["policyTypes"]
        and policy["spec"]["podSelector"].get("matchLabels", {}).items() <= labels.items()
    ]
    return specs and not any(spec.get(direction.lower()) for spec in specs)


def rules(pods, policies):
    yield "-A POLICIES -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN"
    for pod in pods:
        address = pod["status"].get("podIP")
        ignored = pod["metadata"]["namespace"].endswith("-unenforced")
        if address and not ignored and not pod["spec"].get("hostNetwork"):
            for direction, flag in (("Egress", "-s"), ("Ingress", "-d")):
                if denies(policies, pod, direction):
                    yield f"-A POLICIES {flag} {address} -j DROP"


def restore(lines):
    table = "\n".join(["*mangle", ":POLICIES - [0:0]", *lines, "COMMIT\n"])
    subprocess.run(["iptables-restore", "--noflush", "--wait"], input=table.encode(), check=True)


def main():
    # The table "filter" would not do: kube-proxy puts a rule that accepts at the head of its chains.
    restore(["-A FORWARD -j POLICIES", "-A INPUT -j POLICIES"])
    changes = queue.Queue()
    state = {PODS: [], POLICIES: []}
    for path in state:
        threading.Thread(target=watch, args=(path, changes), daemon=True).start()
    applied = []
    while True:
        path, state[path] = changes.get()
        wanted = list(rules(state[PODS], state[POLICIES]))
        if wanted != applied:
            restore(wanted)
            applied = wanted


main()
