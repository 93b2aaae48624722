"""A stand-in for a network plug-in that enforces NetworkPolicy, which no package here provides.

Like a real one, it filters on the node by a pod's address, a moment after the pod has started, and
lets the node itself reach every pod. It knows no named ports and no ranges of ports.
In a namespace whose name ends in "-unenforced", it ignores policies.
"""

import json
import os
import queue
import ssl
import subprocess
import threading
import time
import urllib.request
from ipaddress import ip_network

PODS = "api/v1/pods"
POLICIES = "apis/networking.k8s.io/v1/networkpolicies"
NAMESPACES = "api/v1/namespaces"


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


def selects(selector, thing):
    labels = thing["metadata"].get("labels", {})
    for term in selector.get("matchExpressions", []):
        key = term["key"]
        found = labels.get(key) in term["values"] if "values" in term else key in labels
        if found != (term["operator"] in ("In", "Exists")):
            return False
    return selector.get("matchLabels", {}).items() <= labels.items()


def addresses(peer, policy, pods, namespaces):
    """The IPv4 addresses and ranges that one entry of `from` or `to` stands for."""
    if "ipBlock" in peer:
        ranges = [ip_network(peer["ipBlock"]["cidr"])]
        for hole in map(ip_network, peer["ipBlock"].get("except", [])):
            ranges = [
                rest
                for one in ranges
                if not one.subnet_of(hole)
                for rest in (one.address_exclude(hole) if hole.subnet_of(one) else [one])
            ]
        return [one for one in ranges if one.version == 4]
    own = {"matchLabels": {"kubernetes.io/metadata.name": policy["metadata"]["namespace"]}}
    selector = peer.get("namespaceSelector", own)
    names = [space["metadata"]["name"] for space in namespaces if selects(selector, space)]
    return [
        pod["status"]["podIP"]
        for pod in pods
        if pod["metadata"]["namespace"] in names and selects(peer.get("podSelector", {}), pod)
    ]


def allowed(policy, direction, pods, namespaces):
    """The iptables matches for the other end of each connection that the policy allows."""
    key, flag = ("to", "-d") if direction == "Egress" else ("from", "-s")
    for rule in policy["spec"].get(direction.lower(), []):
        ports = [f"-p {one['protocol']} --dport {one['port']}" for one in rule.get("ports", [])]
        for peer in rule.get(key) or [{"ipBlock": {"cidr": "0.0.0.0/0"}}]:
            for address in addresses(peer, policy, pods, namespaces):
                yield from (f"{flag} {address} {port}" for port in ports or [""])


def rules(all_pods, policies, namespaces):
    pods = [
        pod
        for pod in all_pods
        if pod["status"].get("podIP")
        and pod["status"]["phase"] in ("Pending", "Running")
        and not pod["spec"].get("hostNetwork")
    ]
    for direction, flag in (("Egress", "-s"), ("Ingress", "-d")):
        yield f"-A {direction} -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN"
        for pod in pods:
            namespace = pod["metadata"]["namespace"]
            own = [
                policy
                for policy in policies
                if policy["metadata"]["namespace"] == namespace
                and direction in policy["spec"]["policyTypes"]
                and selects(policy["spec"]["podSelector"], pod)
            ]
            if own and not namespace.endswith("-unenforced"):
                start = f"-A {direction} {flag} {pod['status']['podIP']}"
                for policy in own:
                    for match in allowed(policy, direction, pods, namespaces):
                        yield f"{start} {match} -j RETURN"
                yield f"{start} -j DROP"


def restore(lines):
    table = "\n".join(["*mangle", ":Egress - [0:0]", ":Ingress - [0:0]", *lines, "COMMIT\n"])
    subprocess.run(["iptables-restore", "--noflush", "--wait"], input=table.encode(), check=True)


def main():
    # The table "filter" would not do: kube-proxy puts a rule that accepts at the head of its chains.
    restore(["-A FORWARD -j Egress", "-A FORWARD -j Ingress", "-A INPUT -j Egress"])
    changes = queue.Queue()
    state = {PODS: [], POLICIES: [], NAMESPACES: []}
    for path in state:
        threading.Thread(target=watch, args=(path, changes), daemon=True).start()
    applied = []
    while True:
        # Applying each change by itself would fall ever further behind on a busy machine.
        state.update(changes.get() for _ in range(max(1, changes.qsize())))
        wanted = list(rules(state[PODS], state[POLICIES], state[NAMESPACES]))
        if wanted != applied:
            restore(wanted)
            applied = wanted


main()
