"""The Helm chart, on a real control plane."""

import base64
import http.client
import itertools
import json
import time

import pytest

from support.browser import chromium, view_port
from support.cameras import Processes, Server, footage, free_port, small_marker, until
from support.cluster import Cluster, Kubelet
from support.tools import parse_lines

MODELS = {"people": "yolox-nano"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Processes() as processes:
        yield Cluster(processes, tmp_path_factory.mktemp("cluster"))


def site_of(names):
    return {"models": MODELS, "sources": {name: f"rtsp://cameras.test/{name}" for name in names}}


def shares(cluster, namespace):
    maps = cluster.get(namespace, "configmaps")
    return {name: json.loads(each["data"]["cameras.yaml"]) for name, each in maps.items() if "worker" in name}


def succeeds(result):
    assert result.returncode == 0, result.stderr


def node(name, labels):
    room = {"cpu": "16", "memory": "32Gi", "pods": "110"}
    metadata, status = {"name": name, "labels": labels}, {"capacity": room, "allocatable": room}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


def test_400_cameras_are_scheduled_and_stay_where_they_are(cluster):
    cluster.add_namespace("large")
    cluster.apply(node("plain", {}), *(node(f"npu-{i}", {"npu": "bpu"}) for i in range(4)))
    names, values = [f"camera-{i}" for i in range(400)], {"capacity": 16, "worker": {"nodeSelector": {"npu": "bpu"}}}
    succeeds(cluster.install("large", site_of(names), **values))

    def scheduled():
        pods = cluster.get("large", "pods")
        return len(pods) == 26 and all("nodeName" in pod["spec"] for pod in pods.values()) and pods

    pods, before = until(scheduled), shares(cluster, "large")
    assert {pod["spec"]["nodeName"] for name, pod in pods.items() if "worker" in name} == {f"npu-{i}" for i in range(4)}
    assert sorted(itertools.chain(*before.values())) == sorted(names) and {*map(len, before.values())} == {16}
    token = cluster.get("large", "secrets")["site-token"]["data"]

    gone = before["site-worker-7"][:1] + before["site-worker-3"][:1]
    succeeds(cluster.install("large", site_of([name for name in names if name not in gone] + ["a"]), **values))
    after = shares(cluster, "large")
    assert {name for name in after if after[name] != before[name]} == {"site-worker-3", "site-worker-7"}
    assert after["site-worker-3"] == ["a", *before["site-worker-3"][1:]]
    succeeds(cluster.install("large", site_of([*(name for name in names if name != gone[1]), "a", "b"]), **values))
    assert shares(cluster, "large") == after | {"site-worker-7": before["site-worker-7"], "site-worker-25": ["b"]}
    assert {each["metadata"]["generation"] for each in cluster.get("large", "statefulsets").values()} == {1}
    assert cluster.get("large", "secrets")["site-token"]["data"] == token


def test_a_renamed_camera_keeps_its_worker_and_no_configmap_has_a_password(cluster):
    cluster.add_namespace("renamed")

    def install(**sources):
        lines = (f"  {name}: rtsp://me:secret@cameras.test/{path}\r\n" for name, path in sources.items())
        succeeds(cluster.install("renamed", "\ufeffsources:\r\n" + "".join(lines), capacity=1))

    install(a=1, b=2)
    install(c=2, d=1)
    assert shares(cluster, "renamed") == {"site-worker-0": ["d"], "site-worker-1": ["c"]}
    assert "secret" not in json.dumps(cluster.get("renamed", "configmaps"))


def test_names_stay_as_they_are_written_and_the_limit_follows_the_request(cluster):
    cluster.add_namespace("names")
    names = ["01", "1", "1.1", "1.10", "on"]
    text = "sources:\n" + "".join(f"  {name}: rtsp://cameras.test/{name}\n" for name in names)
    worker = {"resources": {"requests": {"cpu": 4}}}
    succeeds(cluster.install("names", text, capacity=5, worker=worker, pinned={"0": [1]}))
    assert shares(cluster, "names") == {"site-worker-0": names}
    (container,) = cluster.get("names", "statefulsets")["site-worker-0"]["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["limits"] == {"cpu": "4"}


def test_a_rollout_starts_no_pod_beside_the_old_one(cluster):
    cluster.add_namespace("rollout")
    cluster.apply(node("plain", {}))
    succeeds(cluster.install("rollout", site_of("a"), capacity=1))
    until(lambda: "nodeName" in cluster.get("rollout", "pods").get("site-worker-0-0", {}).get("spec", {}))
    succeeds(cluster.install("rollout", site_of("a"), capacity=1, image="fovea:next"))
    ready = json.dumps({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})
    cluster.must("kubectl", "-n", "rollout", "patch", "pod", "site-worker-0-0", "--subresource=status", "-p", ready)

    def workers():
        return [pod for name, pod in cluster.get("rollout", "pods").items() if "worker" in name]

    until(lambda: "deletionTimestamp" in workers()[0]["metadata"])
    time.sleep(1)
    assert [pod["spec"]["containers"][0]["image"] for pod in workers()] == ["fovea:test"]
    cluster.must("kubectl", "-n", "rollout", "delete", "pod", "site-worker-0-0", "--force")  # as its kubelet would
    until(lambda: [pod["spec"]["containers"][0]["image"] for pod in workers()] == ["fovea:next"])


@pytest.mark.parametrize(
    ("text", "values", "words"),
    [
        ("{sources: {a: 'rtsp://me:secret@a.test'}, api: {token: a}}", {}, "tokenSecret"),
        ("sources: {+1: 'rtsp://a.test'}", {}, "in quotes"),
        ("models: {}", {}, "no `sources`"),
        ("sources: {a: b.mp4}", {"pinned": {"0": ["b"]}}, "no source"),
        ("sources: {a: b.mp4}", {"capacity": 0}, "capacity"),
        ("sources: {a: b.mp4}", {"workers": {}}, "workers"),
    ],
)
def test_mistakes_are_refused(cluster, text, values, words):
    result = cluster.install("default", text, **{"capacity": 2} | values)
    assert result.returncode != 0 and words in result.stderr and "secret@" not in result.stderr


def test_twelve_cameras_run_once_each_and_a_thirteenth_joins(cluster, tmp_path, processes):
    server, api, feed = Server(processes, tmp_path, login=("me", "pass-word")), free_port(), free_port()
    server.publish("a", footage(tmp_path / "a.mp4"))
    (tmp_path / "models").mkdir()
    small_marker(tmp_path / "models")
    cluster.add_namespace("small")
    kubelet = Kubelet(cluster, "small", processes, tmp_path)
    values = {
        "capacity": 5,
        "variablesSecret": "passwords",
        "models": {"persistentVolumeClaim": {"claimName": "models"}},
        "worker": {"apiPort": api, "feedPort": feed},
        "viewer": {"port": free_port()},
    }

    def install(count):
        cameras = [f"c{i}" for i in range(count)]
        metadata = {"name": "passwords", "namespace": "small"}
        passwords = dict.fromkeys(cameras, "pass-word")
        cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": passwords})
        sources = {name: {"uri": server.uri("a"), "username": "me", "password": f"${{{name}}}"} for name in cameras}
        site = {"models": {"red": "marker.onnx"}, "sources": sources, "outputs": [{"json": "results.jsonl"}]}
        succeeds(cluster.install("small", site, **values))

    install(12)
    until(lambda: len(cluster.get("small", "pods")) == 4)
    kubelet.sync()
    workers = [name for name in kubelet.running if "worker" in name]
    (viewer,) = set(kubelet.running) - set(workers)
    token = base64.b64decode(cluster.get("small", "secrets")["site-token"]["data"]["token"]).decode()

    def ask(worker, path, headers):
        connection = http.client.HTTPConnection(kubelet.addresses[worker], api, timeout=30)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    def results(worker):
        return (tmp_path / worker / "site/results.jsonl").read_text()

    for worker in workers:
        until(lambda: kubelet.listens(worker, api))  # noqa: B023
        assert [ask(worker, path, {}).status for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
        assert b"fovea_source_" in ask(worker, "/metrics", {"Authorization": f"Bearer {token}"}).read()

    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{view_port(tmp_path / viewer / 'log.txt')}/")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Open").click()
        page.get_by_text("12 of 12 cameras live").wait_for()
        install(13)
        joining = {worker: results(worker).count("\n") for worker in workers}
        kubelet.sync(["configmaps"])  # the password may come later than its camera
        until(lambda: "was not reloaded" in (tmp_path / workers[2] / "log.txt").read_text())
        kubelet.sync()
        page.get_by_text("13 of 13 cameras live").wait_for()

    assert len(kubelet.running) == 4
    served = []
    for worker in workers:
        kubelet.running[worker].terminate()
        assert kubelet.running[worker].wait(30) == 0
        lines = parse_lines(results(worker))
        served += {line["stream"] for line in lines}
        assert "camera_down" not in results(worker)
        for camera in {line["stream"] for line in lines[: joining[worker]]}:
            numbers = [line["frame"] for line in lines[joining[worker] - 20 :] if line["stream"] == camera]
            assert len(numbers) > 25 and numbers == list(range(numbers[0], numbers[-1] + 1))
    assert sorted(served) == sorted(f"c{i}" for i in range(13))
