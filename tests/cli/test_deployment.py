import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.tools import call, clip, fovea, parse_lines, picture, refusal

ROOT = Path(__file__).parents[2]

SITE = """\
version: 1
models:
  red: &red {file: marker.onnx, labels: [red]}
  strict: {<<: *red, threshold: "0.95"}
  second: marker.onnx
stages:
  - infer: red
  - infer: {model: second}
sources:
  大门: gate.mp4
  yard: {uri: yard.png, stages: [infer: strict]}
outputs:
  - json: results.jsonl
  - json: {location: "-"}
"""


@pytest.fixture
def site(tmp_path, marker):
    (tmp_path / "marker.onnx").symlink_to(marker)
    clip(tmp_path / "gate.mp4")
    picture(tmp_path / "yard.png", box=(10, 10, 90, 90))
    return tmp_path / "site.yaml"


def labels_by_frame(text):
    frames = parse_lines(text)
    return sorted((frame["stream"], frame["frame"], [found["label"] for found in frame["objects"]]) for frame in frames)


@pytest.mark.parametrize("saved", [SITE, "\ufeff" + SITE.replace("\n", "\r\n\r\n")])
def test_a_deployment_runs_from_any_folder(site, saved):
    site.write_bytes(saved.encode())
    assert "is valid" in fovea("check", site).stderr
    assert not (site.parent / "results.jsonl").exists()
    printed = fovea("run", site, cwd="/").stdout
    expected = [("yard", 0, [])] + [("大门", frame, ["red", "marker"]) for frame in range(5)]
    assert labels_by_frame(printed) == labels_by_frame((site.parent / "results.jsonl").read_text()) == expected


def test_flags_are_shorthand_for_a_deployment(site, tmp_path_factory):
    flags = ["gate.mp4", "gate.mp4", "--model", "marker.onnx", "--labels", "no", "--input-mean", "0,0,0", "--json", "-"]
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "printed.yaml"
    elsewhere.write_text(fovea("run", *flags, "--print-config", cwd=site.parent).stdout)
    expected = labels_by_frame(fovea("run", *flags, cwd=site.parent).stdout)
    assert {stream for stream, _, _ in expected} == {"gate", "gate-2"}
    assert labels_by_frame(fovea("run", elsewhere).stdout) == expected
    assert "does not apply to a deployment" in refusal("run", elsewhere, "--threshold", 0.5)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("threshold", "treshold", "site.yaml:4: unknown key 'treshold'; did you mean 'threshold'?"),
        ('"0.95"', "50", "site.yaml:4: threshold: 50 is not from 0 to 1"),
        ("infer: red", "infer: rde", "site.yaml:7: unknown model 'rde'"),
        ("outputs", "ouputs", "site.yaml:12: unknown key 'ouputs'; did you mean 'outputs'?"),
        ("  second:", "  red:", "site.yaml:5: 'red' is given twice"),
        ("version: 1", "version: 2", "site.yaml:1: this Fovea reads version 1 only"),
        ("gate.mp4", "absent.mp4", "site.yaml:10: cannot read"),
        ("outputs:", "---\noutputs:", "site.yaml:13: a second document"),
        ("uri: yard.png, ", "", "site.yaml:11: 'yard' has no `uri`"),
        ("  - infer: red", "\t- infer: red", "site.yaml:7: not valid YAML: this line has a tab"),
    ],
)
def test_mistakes_are_named_with_their_line(site, right, wrong, message):
    site.write_text(SITE.replace(right, wrong))
    assert message in refusal("check", site)


def test_the_example_is_valid(site, yolox_nano):
    site.write_text((ROOT / "configs/deployments/two-clips.yaml").read_text())
    clip(site.with_name("yard.mp4"))
    assert {frame["stream"] for frame in parse_lines(fovea("run", site, "--json", "-").stdout)} == {"gate", "yard"}


def test_flags_properties_and_the_manual_have_the_same_keys():
    properties = set(re.findall(r"^  ([a-z-]+) *: ", call("gst-inspect-1.0", "foveadetect").stdout, re.MULTILINE))
    properties -= {"name", "parent", "async-handling", "message-forward"}
    assert len(properties) > 20
    assert properties <= set(re.findall(r"--([a-z-]+)", fovea("run", "--help").stdout))
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    assert properties - {"model"} <= {re.sub("[._]", "-", key) for key in re.findall(r"`([a-z._]+)`", manual)}


MISTAKEN = """\
models:
  red: {file: marker.onnx, treshold: 0.5, iou: 7}
  absent: absent.onnx
stages:
  - infer: red
  - videoflip: {metod: clockwise}
  - videoflip: {method: around}
  - vidoescale
sources:
  gate: {uri: "rtsp://127.0.0.1/a", timeout: 10}
  yard: absent.mp4
  door: {uri: "rtsp://127.0.0.1/a", password: "${FOVEA_NOT_SET}"}
  roof: {pipeline: videotestsrcc}
outputs: [json: absent/out.jsonl]
"""


def test_all_mistakes_are_reported_at_once(site):
    site.write_text(MISTAKEN)
    result = call("fovea", "check", site)
    expected = [
        ":2: unknown key 'treshold'",
        ":2: iou: 7",
        ":3: the model absent.onnx",
        ":6: unknown property 'metod'; did you mean 'method'?",
        ":7: method: 'around'",
        ":8: unknown stage 'vidoescale'; did you mean 'videoscale'?",
        ":10: timeout: '10' needs a number and a unit",
        ":11: cannot read",
        ":12: password: the environment variable FOVEA_NOT_SET",
        ":13: pipeline: no element",
        ":14: cannot write",
    ]
    assert result.returncode == 2 and len(result.stderr.splitlines()) == len(expected), result.stderr
    assert [text for text in expected if f"site.yaml{text}" not in result.stderr] == []


def test_variables_and_other_elements_as_stages(site):
    site.write_text("""\
models:
  red:
    file: ${MODEL}
    threshold: ${NOT_SET:-0.5}
    labels: ["$${literal} ${LABEL}"]
stages: [videoconvert, videoflip: {video_direction: horiz}, infer: red]
sources: {yard: yard.png}
outputs: [json]
""")
    env = {"MODEL": "marker.onnx", "LABEL": "a, b: ${c}"}
    site.with_name("printed.yaml").write_text(fovea("run", site, "--print-config", env=env).stdout)
    for printed in (fovea("run", site, env=env), fovea("run", site.with_name("printed.yaml"))):
        (found,) = parse_lines(printed.stdout)[0]["objects"]
        assert (found["label"], found["box"]) == ("${literal} a, b: ${c}", [550, 10, 630, 90])


def test_a_file_that_expands_past_the_limit_is_refused(site):
    rows = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}' if i else 'text'] * 9)}]" for i in range(20)]
    site.write_text("\n".join(rows))
    assert "expand to more than 10000000 bytes" in refusal("check", site)


def test_the_schema_and_the_page_of_keys_are_current():
    schema = fovea("schema").stdout
    assert (ROOT / "configs/deployment.schema.json").read_text() == schema, "write `fovea schema` there"
    assert (ROOT / "docs/reference/keys.md").read_text() == fovea("schema", "keys").stdout, (
        "write `fovea schema keys` there"
    )
    validator = jsonschema.Draft7Validator(json.loads(schema))
    for text in (SITE, *(file.read_text() for file in (ROOT / "configs/deployments").iterdir())):
        validator.validate(yaml.safe_load(text))
    assert {error.json_path for error in validator.iter_errors(yaml.safe_load(MISTAKEN))} == {
        "$.models.red",
        "$.models.red.iou",
        "$.sources.gate.timeout",
    }


def test_the_example_with_cameras_is_valid(yolox_nano):
    fovea("check", ROOT / "configs/deployments/cameras.yaml", env={"GATE_PASSWORD": "a secret"})


def test_pictures_of_objects_that_nothing_finds_are_refused(site):
    site.write_text(SITE + "  - jpeg: {location: crops, objects: [Red, markr]}\n")
    assert "no stage finds 'markr'; did you mean 'marker'?" in refusal("check", site)


def test_a_deployment_runs_in_part_and_from_another_folder(site, tmp_path_factory):
    apart = tmp_path_factory.mktemp("apart")
    (apart / "site.yaml").write_text(SITE)
    (apart / "names.yaml").write_text("[yard]")
    words = ["run", apart / "site.yaml", "--only", apart / "names.yaml", "--folder", site.parent]
    assert labels_by_frame(fovea(*words).stdout) == [("yard", 0, [])]
    assert (site.parent / "results.jsonl").exists()


@pytest.mark.parametrize(
    ("typed", "offered"), [("op", "optimize"), ("run --effo", "--effort"), ("run a.mp4 --effort e", "economy")]
)
def test_bash_completes_commands_flags_and_choices(typed, offered):
    ask = 'COMP_WORDS=(fovea "$@"); COMP_CWORD=$#; _fovea; echo "${COMPREPLY[@]}"'
    assert call("bash", "-c", fovea("completions").stdout + ask, "-", *typed.split()).stdout.split() == [offered]
