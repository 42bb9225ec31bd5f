"""A Kubernetes control plane on loopback, and a stand-in for its kubelets, which runs pods as local processes."""

import base64
import itertools
import json
import os
import re
import secrets
import socket
from pathlib import Path

from support.cameras import free_port, until
from support.tools import call

CHART = Path(__file__).parents[2] / "deploy/helm/fovea"
CONTROLLERS = "statefulset,deployment,replicaset,serviceaccount,garbagecollector"


class Cluster:
    def __init__(self, processes, folder):
        self.folder, self.config = folder, folder / "kubeconfig"
        store, peers, server = (f"127.0.0.1:{free_port()}" for _ in range(3))
        token, key = secrets.token_hex(), folder / "accounts.key"
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        assert call("openssl", "genrsa", "-out", key, 2048).returncode == 0
        trust = {"server": f"https://{server}", "certificate-authority": str(folder / "certs/apiserver.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "a", "cluster": trust}],
            "users": [{"name": "a", "user": {"token": token}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        self.config.write_text(json.dumps(config))
        self.config.chmod(0o600)

        def start(program, *flags):
            with (folder / f"{program}.log").open("w") as log:
                processes.start(program, *(f"--{flag}" for flag in flags), stderr=log)

        start(
            "etcd",
            f"data-dir={folder}/etcd",
            "unsafe-no-fsync",
            *(f"{flag}-client-urls=http://{store}" for flag in ("listen", "advertise")),
            f"listen-peer-urls=http://{peers}",
        )
        start(
            "kube-apiserver",
            f"etcd-servers=http://{store}",
            f"cert-dir={folder}/certs",
            *(f"{flag}-address=127.0.0.1" for flag in ("bind", "advertise")),
            f"secure-port={server.split(':')[1]}",
            "endpoint-reconciler-type=none",
            "service-cluster-ip-range=10.96.0.0/24",
            f"token-auth-file={folder}/tokens.csv",
            "authorization-mode=RBAC",
            "service-account-issuer=test",
            *(f"service-account-{flag}-file={key}" for flag in ("key", "signing-key")),
            "disable-admission-plugins=TaintNodesByCondition",  # no kubelet would lift the taint
        )
        until(lambda: self.call("kubectl", "get", "--raw", "/readyz").returncode == 0, patience=120)
        client = [f"kubeconfig={self.config}", "leader-elect=false", "secure-port=0", "kube-api-qps=500"]
        start("kube-controller-manager", *client, f"controllers={CONTROLLERS}")
        start("kube-scheduler", *client)

    def call(self, *words):
        return call(*words, env={"KUBECONFIG": str(self.config), "HOME": str(self.folder)})

    def must(self, *words):
        result = self.call(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def apply(self, *objects):
        file = self.folder / "objects.json"
        file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        self.must("kubectl", "apply", "-f", file)

    def get(self, namespace, kind):
        found = json.loads(self.must("kubectl", "-n", namespace, "get", kind, "-o", "json"))
        return {each["metadata"]["name"]: each for each in found["items"]}

    def add_namespace(self, name):
        """It admits only pods that meet the strictest of Kubernetes' security standards."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})

    def install(self, namespace, deployment, **values):
        """Installs or upgrades the release `site`. Returns how Helm ended."""
        site, chosen = self.folder / "site.yaml", self.folder / "values.json"
        site.write_text(deployment if isinstance(deployment, str) else json.dumps(deployment, indent=1))
        chosen.write_text(json.dumps({"image": "fovea:test"} | values))
        flags = ["-n", namespace, "--set-file", f"deployment={site}", "-f", chosen, "--qps", 500]
        return self.call("helm", "upgrade", "--install", "site", CHART, *flags)


def project(folder, files):
    """Replaces all the files at once, by a link, as a kubelet does for a ConfigMap or a Secret."""
    if all((folder / name).exists() and (folder / name).read_bytes() == content for name, content in files.items()):
        return
    version = folder / f"..{secrets.token_hex(4)}"
    version.mkdir(parents=True)
    for name, content in files.items():
        (version / name).write_bytes(content)
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").rename(folder / "..data")
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")


class Kubelet:
    """Each pod has a folder for its volumes and an address on loopback. These replace the paths and the DNS names."""

    def __init__(self, cluster, namespace, processes, folder):
        self.cluster, self.namespace, self.processes, self.folder = cluster, namespace, processes, folder
        self.running, self.addresses, self.numbers = {}, {}, itertools.count(2)

    def sync(self, kinds=("configmaps", "secrets")):
        """Updates the volumes of these kinds, and starts the pods that are new."""
        pods, maps, hidden = (self.cluster.get(self.namespace, kind) for kind in ("pods", "configmaps", "secrets"))
        hidden = {name: {k: base64.b64decode(v) for k, v in each["data"].items()} for name, each in hidden.items()}
        for name in pods:
            self.addresses.setdefault(name, f"127.0.0.{1 if 'viewer' in name else next(self.numbers)}")
        for name, pod in pods.items():
            (container,) = pod["spec"]["containers"]
            volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
            for mount in container.get("volumeMounts", []):
                volume, place = volumes[mount["name"]], self.folder / name / mount["mountPath"][1:]
                place.mkdir(parents=True, exist_ok=True)
                if "projected" in volume and "configmaps" in kinds:
                    own, common = volume["projected"]["sources"]
                    cameras = {k: v.encode() for k, v in maps[own["configMap"]["name"]]["data"].items()}
                    project(place, cameras | hidden[common["secret"]["name"]])
                if "secret" in volume and "secrets" in kinds:
                    project(place, hidden[volume["secret"]["secretName"]])
                if "persistentVolumeClaim" in volume and (self.folder / volume["name"]).is_dir():
                    project(place, {file.name: file.read_bytes() for file in (self.folder / volume["name"]).iterdir()})
            if name not in self.running:
                self.running[name] = self.start(name, container, hidden)

    def start(self, name, container, hidden):
        root = self.folder / name
        root.mkdir(exist_ok=True)

        def local(text):
            text = re.sub(r"([\w-]+)\.site-workers", lambda host: self.addresses[host[1]], text)
            text = text.replace("$(POD_IP)", self.addresses[name]).replace("0.0.0.0", self.addresses[name])
            return f"{root}{text}" if text.startswith("/") else text

        env = {}
        for variable in container["env"]:
            secret = variable.get("valueFrom", {}).get("secretKeyRef")
            value = hidden[secret["name"]][secret["key"]].decode() if secret else variable.get("value", "$(POD_IP)")
            env[variable["name"]] = local(value)
        with (root / "log.txt").open("w") as log:
            return self.processes.start(*map(local, container["command"]), env=os.environ | env, stderr=log)

    def listens(self, name, port):
        assert self.running[name].poll() is None, (self.folder / name / "log.txt").read_text()
        with socket.socket() as probe:
            return probe.connect_ex((self.addresses[name], port)) == 0
