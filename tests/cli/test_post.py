"""Events and counts, to a real Mosquitto and to a web server."""

import json
import signal

from support.broker import Broker
from support.cameras import Site, kill, until
from support.scenes import deployment, scene, walking
from support.tools import call, fovea, refusal

WALK = {"uri": "walk.mp4", "lines": {"door": [[0.5, 1], [0.5, 0]]}}


def test_events_counts_and_the_will_over_tls_with_a_login(yard, processes):
    subject = [
        "-subj",
        "/CN=127.0.0.1",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        "key.pem",
        "-out",
        "ca.pem",
    ]
    assert call("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, cwd=yard).returncode == 0
    assert call("mosquitto_passwd", "-c", "-b", yard / "users", "site", "MARKER").returncode == 0
    broker = Broker(
        processes, yard, f"certfile {yard}/ca.pem", f"keyfile {yard}/key.pem", f"password_file {yard}/users"
    )
    output = {"url": f"mqtts://127.0.0.1:{broker.port}", "ca": "ca.pem", "username": "site", "password": "MARKER"}
    fovea("run", deployment(yard, {"a/#": WALK}, outputs=[{"mqtt": output}]))
    until(lambda: broker.heard("fovea/status") == ["online", "offline"])
    (crossing,) = broker.heard("fovea/a%2F%23/cross")
    assert (crossing["stream"], crossing["name"], crossing["direction"]) == ("a/#", "door", "in")
    assert [each["lines"][0]["in"] for each in broker.heard("fovea/a%2F%23/counts")] == [0, 1]

    untrusted = {key: value for key, value in output.items() if key != "ca"}
    outputs = [{"mqtt": output | {"password": "MARKER2"}}, {"mqtt": untrusted}]
    refused = call("fovea", "run", deployment(yard, {"b": WALK}, outputs=outputs))
    assert (
        refused.returncode == 1 and refused.stderr.count("have not reached") == 2 and not broker.heard("fovea/b/cross")
    )
    assert "not authorised" in refused.stderr and "MARKER" not in refused.stderr


def test_no_event_is_lost_to_a_restart_of_the_broker(yard, processes):
    scene(yard / "quick.mp4", lambda number: walking(2 * number), 30)
    broker = Broker(processes, yard)
    outputs = [{"mqtt": f"127.0.0.1:{broker.port}"}, {"json": "out.jsonl"}]
    site = Site(processes, yard, {"a": WALK | {"uri": "quick.mp4", "pace": True, "loop": True}}, outputs=outputs)
    until(lambda: broker.heard("fovea/a/cross"))
    broker.process.terminate()
    broker.process.wait()
    before = site.events("a").count("cross")
    until(lambda: site.events("a").count("cross") > before and "messages are kept" in site.log())

    def ups():
        return [output["up"] for output in site.sources()["a"]["outputs"]]

    until(lambda: ups() == [False, True])
    down = b'fovea_output_up{source="a",output="0",kind="mqtt"} 0'
    until(lambda: down in site.request("GET", "/metrics")[1])
    broker.start()
    until(lambda: "takes messages again" in site.log())
    until(lambda: ups() == [True, True])
    runs = {line["run"] for line in site.lines("a") if any(each["kind"] == "cross" for each in line.get("events", []))}
    until(lambda: runs <= {each["run"] for each in broker.heard("fovea/a/cross")})
    kill(site.process)
    until(lambda: broker.heard("fovea/status")[-1] == "offline")


def test_a_broker_that_forgets_the_counts_gets_them_again(yard, processes):
    broker = Broker(processes, yard)
    site = Site(processes, yard, {"a": WALK}, outputs=[{"mqtt": f"127.0.0.1:{broker.port}"}])
    until(lambda: site.sources()["a"]["state"] == "ended")
    kill(broker.process)
    broker.start()
    words = ["mosquitto_sub", "-h", "127.0.0.1", "-p", broker.own_port, "-t", "fovea/a/counts", "-C", 1, "-W", 20]
    (door,) = json.loads(call(*words).stdout)["lines"]
    assert door["in"] + door["out"] == 1


def test_a_broker_is_reached_with_over_1024_open_files(yard, processes):
    broker = Broker(processes, yard)
    file = deployment(yard, {"a": WALK}, outputs=[{"mqtt": f"localhost:{broker.port}"}])
    crowded = 'ulimit -Sn 2048; for _ in {1..1100}; do exec {held}</dev/null; done; exec fovea run "$0"'
    result = call("bash", "-c", crowded, file)
    assert result.returncode == 0, result.stderr
    until(lambda: broker.heard("fovea/a/cross"))


def test_a_name_that_mqtt_forbids_is_encoded(yard, processes):
    broker = Broker(processes, yard)
    fovea("run", deployment(yard, {"a\x92": WALK}, outputs=[{"mqtt": f"127.0.0.1:{broker.port}"}]))
    until(lambda: broker.heard("fovea/a%C2%92/cross"))
    assert "control characters" in refusal(
        "check", deployment(yard, {"a": WALK}, outputs=[{"mqtt": {"topic": "a\tb"}}])
    )


def test_the_status_stays_online_when_a_reload_changes_the_output(yard, processes):
    broker = Broker(processes, yard)
    output = {"url": f"127.0.0.1:{broker.port}"}
    site = Site(processes, yard, {"a": WALK | {"pace": True, "loop": True}}, outputs=[{"mqtt": output}])
    until(lambda: broker.heard("fovea/a/counts"))
    output["counts"] = False
    site.save()
    site.process.send_signal(signal.SIGHUP)
    until(lambda: broker.heard("fovea/status").count("online") == 2)
    site.await_frames("a")
    assert broker.heard("fovea/status")[-1] == "online" and site.stop() == 0
    until(lambda: broker.heard("fovea/status")[-1] == "offline")


def test_a_webhook_is_tried_again_in_order(yard, hook):
    hook.replies += [503, 429, 200, 500]
    output = {"url": hook.url, "token": "MARKER", "counts": False}
    file = deployment(yard, {"a": WALK}, outputs=[{"webhook": output}])
    assert "MARKER" not in fovea("run", file).stderr + fovea("run", file, "--print-config").stdout
    assert [(token, body["kind"]) for token, body in hook.taken] == [
        ("Bearer MARKER", kind) for kind in ("track_start", "cross", "track_end")
    ]
    assert "did you mean 'cross'" in refusal(
        "check", deployment(yard, {"a": WALK}, outputs=[{"webhook": output | {"events": ["crss"]}}])
    )


def test_a_full_queue_drops_the_oldest_and_says_so(yard, hook):
    scene(yard / "long.mp4", lambda number: walking(abs(number % 30 - 15) * 2 + 15), 450)
    hook.replies += [503] * 5
    output = {"url": hook.url, "queue": "1kB", "events": ["cross"], "counts": False}
    result = call(
        "fovea",
        "run",
        deployment(yard, {"a": WALK | {"uri": "long.mp4"}}, outputs=[{"webhook": output}, {"json": "-"}]),
    )
    lost = result.stdout.count('"cross"') - len(hook.taken)
    assert (
        result.returncode == 1
        and lost > 0
        and f"the output webhook dropped {lost} " in result.stderr
        and hook.taken[-1][1]["frame"] > 430
    )
