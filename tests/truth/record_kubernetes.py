#!/usr/bin/env python3
"""Record where the real kube-scheduler puts pods, on nodes that are only objects.

    record_kubernetes.py BIN > nights/kubernetes.txt

BIN holds etcd, kube-apiserver and kube-scheduler, which run on loopback. After the nodes' count, millicores and MiB,
each line is `place` or `free`, a pod's millicores and MiB, and its node, which is -1 for a pod that found none.
"""

import json
import random
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

NODES, NODE_MILLICORES, NODE_MIB = 6, 15_000, 56 * 1024
PODS = 300
SIZES = [(1000, 1408), (1000, 9011), (2000, 4505), (4000, 9011), (4000, 22528),
         (5000, 36044), (3500, 18022), (8000, 4505)]
POD_PATH = "/api/v1/namespaces/default/pods"

Api = Callable[[str, str, object], Any]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def once(answer: Callable[[], Any]) -> Any:
    """Asks until there is an answer."""
    for _ in range(2400):
        with suppress(OSError):
            if (found := answer()) is not None:
                return found
        time.sleep(0.05)
    raise TimeoutError("Kubernetes gave no answer")


@contextmanager
def control_plane(programs: Path) -> Iterator[Api]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(name: str, *arguments: str) -> None:
            process = subprocess.Popen([programs / name, *arguments], cwd=folder, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)

        token, port, store = secrets.token_hex(), free_port(), f"http://127.0.0.1:{free_port()}"
        server, certificate = f"https://127.0.0.1:{port}", folder / "apiserver.crt"
        (folder / "tokens").write_text(f"{token},recorder,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", folder / "key", "2048"], check=True, capture_output=True)
        start("etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}", "--unsafe-no-fsync",
              f"--listen-peer-urls=http://127.0.0.1:{free_port()}")
        start("kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1", f"--secure-port={port}",
              "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--cert-dir=.",
              "--token-auth-file=tokens", "--service-account-key-file=key", "--service-account-signing-key-file=key",
              f"--service-account-issuer={server}", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
        trust = once(lambda: ssl.create_default_context(cafile=certificate))
        direct = urllib.request.ProxyHandler({})
        opener = urllib.request.build_opener(direct, urllib.request.HTTPSHandler(context=trust))

        def api(method: str, path: str, body: object) -> Any:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            data = json.dumps(body).encode() if body else None
            with opener.open(urllib.request.Request(server + path, data, headers, method=method)) as reply:
                return json.load(reply)

        once(lambda: api("GET", "/api/v1/namespaces/default", None))
        (folder / "config").write_text(json.dumps({
            "clusters": [{"name": "c", "cluster": {"server": server, "certificate-authority": str(certificate)}}],
            "users": [{"name": "u", "user": {"token": token}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}], "current-context": "x"}))
        start("kube-scheduler", "--kubeconfig=config", "--secure-port=0", "--leader-elect=false")
        yield api


def place(api: Api, name: str, millicores: int, mib: int) -> int:
    def decision() -> int | None:
        pod = api("GET", f"{POD_PATH}/{name}", None)
        if "nodeName" in pod["spec"]:
            return int(pod["spec"]["nodeName"].removeprefix("node-"))
        reasons = [each.get("reason") for each in pod["status"].get("conditions", [])]
        return -1 if "Unschedulable" in reasons else None

    requests = {"cpu": f"{millicores}m", "memory": f"{mib}Mi"}
    container = {"name": "executor", "image": "none", "resources": {"requests": requests}}
    api("POST", POD_PATH, {"metadata": {"name": name}, "spec": {"containers": [container]}})
    return int(once(decision))


def main(programs: Path) -> None:
    draw = random.Random(1)
    running: list[tuple[str, int, int, int]] = []
    with control_plane(programs) as api:
        room = {"cpu": f"{NODE_MILLICORES}m", "memory": f"{NODE_MIB}Mi", "pods": "110"}
        for number in range(NODES):
            api("POST", "/api/v1/nodes", {"metadata": {"name": f"node-{number}"}, "status": {"capacity": room}})
        print(NODES, NODE_MILLICORES, NODE_MIB)
        for number in range(PODS):
            name, size = f"pod-{number}", draw.choice(SIZES)
            node = place(api, name, *size)
            print("place", *size, node)
            if node >= 0:
                running.append((name, *size, node))
                continue
            api("DELETE", f"{POD_PATH}/{name}", {"gracePeriodSeconds": 0})
            for _ in range(draw.randrange(len(running))):
                name, *freed = running.pop(draw.randrange(len(running)))
                api("DELETE", f"{POD_PATH}/{name}", {"gracePeriodSeconds": 0})
                print("free", *freed)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
