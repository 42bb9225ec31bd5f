"""Export a Transformers object detector for Fovea.

Usage: export_hf.py OWNER/NAME OUTDIR

OWNER/NAME is a model on the Hugging Face hub, or a folder written by save_pretrained. OUTDIR receives model.onnx and
its recipe, model.yaml. Success is silent. A failure exits with 1 and one line on standard error.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import httpx
import huggingface_hub as hub
import numpy as np
import torch
import transformers
from safetensors import SafetensorError

OUTPUTS = ["logits", "pred_boxes"]

# Width and height at which a free-size graph is traced and checked. They differ in both sides and in orientation, so
# a size that tracing froze into the graph shows up.
TRACE_SIZE = (512, 384)
CHECK_SIZE = (288, 416)

Size = tuple[int, int]


class ExportError(Exception):
    """A failure whose message is ready for the user."""


def summary(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__


def reach_hub(name: str) -> bool:
    """Ask the hub for the model once, as Transformers would retry for minutes. False means: use the cached copy."""
    timeout: Any = httpx.Timeout(hub.constants.HF_HUB_ETAG_TIMEOUT, connect=5)
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=timeout)
    except hub.errors.HFValidationError as error:
        raise ExportError("no such model: expected OWNER/NAME or a folder") from error
    except hub.errors.RemoteEntryNotFoundError as error:
        raise ExportError("not a Transformers object detector: it has no config.json") from error
    except (httpx.HTTPError, OSError) as error:
        if isinstance(error, hub.errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise ExportError(
                f"no such model, or no access to it (HTTP {error.response.status_code}); "
                "check the name, or set HF_TOKEN if the model is private or gated"
            ) from error
        if isinstance(hub.try_to_load_from_cache(name, "config.json"), str):
            return False
        raise ExportError(f"cannot reach the Hugging Face hub; check the network ({summary(error)})") from error
    return True


def load(name: str) -> tuple[Any, Any]:
    """Return the detector and its image processor."""
    online = not Path(name).is_dir() and reach_hub(name)
    options = {"trust_remote_code": False, "local_files_only": not online}
    try:
        kind = transformers.PreTrainedConfig.get_config_dict(name, **options)[0].get("model_type")
        if kind not in transformers.models.auto.modeling_auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
            raise ExportError(f"not a Transformers object detector: its model type is {kind or 'not stated'}")
        processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
        model, report = transformers.AutoModelForObjectDetection.from_pretrained(
            name,
            dtype=torch.float32,
            attn_implementation="eager",
            output_loading_info=True,
            **options,
        )
    except (httpx.HTTPError, OSError, ValueError, SafetensorError) as error:
        raise ExportError(f"cannot load the model: {summary(error)}") from error
    # Transformers fills missing weights with random numbers.
    if missing := report["missing_keys"]:
        raise ExportError(f"not a trained detector: {len(missing)} weights are missing, such as {min(missing)}")
    return model, processor


def describe_input(processor: Any) -> dict[str, Any]:
    """Return the recipe's account of what the image processor does."""
    scale = processor.rescale_factor if processor.do_rescale else 1.0
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
    mean, std = (np.broadcast_to(value, 3).tolist() for value in (mean, std))
    colour = {"order": "rgb", "scale": scale, "mean": mean, "std": std}

    size, padded = processor.size, processor.pad_size
    if size.height and size.width:
        return colour | {"fit": "stretch", "size": [size.width, size.height]}
    if size.max_height and size.max_width:
        if processor.do_pad and padded:
            # The processor pads with zeros after normalising, which is the mean colour before it.
            pad = round(sum(mean) / 3 / scale)
            return colour | {
                "fit": "letterbox",
                "size": [padded.width, padded.height],
                "align": "top-left",
                "pad": pad,
            }
        return colour | {
            "fit": "aspect",
            "size": sorted([size.max_width, size.max_height], reverse=True),
        }
    longest = size.longest_edge or 2 * size.shortest_edge
    return colour | {
        "fit": "aspect",
        "size": [longest, min(size.shortest_edge or longest, longest)],
    }


class Detector(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """A Transformers detector reduced to one input and two outputs."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.eval()

    def forward(self, pixel_values: torch.Tensor) -> list[torch.Tensor]:
        result = self.model(pixel_values=pixel_values, return_dict=True)
        if any(name not in result for name in OUTPUTS):
            raise ExportError("not a supported detector: it does not predict boxes with class scores")
        # Plain integers become constants, so the graph states its output shapes even when the input size is free.
        return [result[name].reshape([int(side) for side in result[name].shape]) for name in OUTPUTS]


def traceable_as_tensor(data: Any, *args: Any, as_tensor: Any = torch.as_tensor, **kwargs: Any) -> Any:
    """torch.as_tensor for lists of traced sizes, which the original freezes. Deformable attention builds them."""
    if isinstance(data, (list, tuple)) and data:
        return torch.stack([traceable_as_tensor(item, *args, **kwargs) for item in data])
    return data.to(*args, **kwargs) if isinstance(data, torch.Tensor) else as_tensor(data, *args, **kwargs)


def exportable_interpolate(*args: Any, interpolate: Any = torch.nn.functional.interpolate, **kwargs: Any) -> Any:
    """interpolate, with antialiased results as constants. ONNX export lacks them; RF-DETR resizes weights that way."""
    result = interpolate(*args, **kwargs)
    return torch.tensor(result.numpy()) if kwargs.get("antialias") else result


def noise(size: Size) -> torch.Tensor:
    return torch.rand(1, 3, size[1], size[0])


def check(detector: Detector, path: Path, size: Size) -> int:
    """Compare the graph in OpenVINO with the detector in PyTorch. Return the number of scores per query."""
    # OpenVINO's model converter sends telemetry when it is imported. The runtime works without it.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    pixels = noise(size)
    core = openvino.Core()
    graph = core.read_model(path)
    graph.reshape(list(pixels.shape))

    # Two-stage detectors take their best proposals as queries, and rounding decides between those that nearly tie.
    # PyTorch is given the graph's choice, so that the two can be compared query by query.
    choices = [node.output(1) for node in graph.get_ordered_ops() if node.get_type_name() == "TopK"]
    graph.add_outputs(choices[:1])
    compiled = core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    logits, boxes, *chosen = (torch.tensor(array) for array in compiled(pixels.numpy()).to_tuple())

    def same_choice(scores: torch.Tensor, *args: Any, topk: Any = torch.topk, **kwargs: Any) -> Any:
        if not chosen:
            return topk(scores, *args, **kwargs)
        indices = chosen.pop()
        return scores.gather(-1, indices), indices

    with mock.patch("torch.topk", same_choice):
        expected = detector(pixels)
    for name, actual, wanted, tolerance in zip(OUTPUTS, (logits, boxes), expected, (0.02, 0.002), strict=True):
        # A wrong graph moves most queries. A few may amplify rounding errors even in a right one.
        error = float((actual - wanted).abs().amax(dim=-1).quantile(0.95))
        if not error < tolerance:
            raise ExportError(f"export failed: {name} differ by {error:.2g} between OpenVINO and PyTorch")
    return int(logits.shape[-1])


def export(detector: Detector, path: Path, size: Size | None) -> int:
    """Write and check a graph for one input size, or for any if None. Return the number of scores per query."""
    with torch.no_grad():
        with (
            mock.patch("torch.as_tensor", traceable_as_tensor),
            mock.patch("torch.nn.functional.interpolate", exportable_interpolate),
        ):
            torch.onnx.export(
                detector,
                (noise(size or TRACE_SIZE),),
                str(path),
                input_names=["pixel_values"],
                output_names=OUTPUTS,
                dynamic_axes=None if size else {"pixel_values": {2: "height", 3: "width"}},
                opset_version=17,
                dynamo=False,
            )
        return check(detector, path, size or CHECK_SIZE)


def convert(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    model, processor = load(name)
    detector, path = Detector(model), folder / "model.onnx"
    feed = describe_input(processor)

    scores = None
    if feed["fit"] == "aspect":
        with suppress(Exception):
            scores = export(detector, path, None)
        if scores is None:
            # The graph only works at one size: take about 4:3 within the processor's bounds.
            longest, shortest = feed["size"]
            sides = min(longest, shortest * 4 // 3), min(shortest, longest * 3 // 4)
            feed |= {
                "fit": "stretch",
                "size": [max(32, side // 32 * 32) for side in sides],
            }
    if scores is None:
        scores = export(detector, path, tuple(feed["size"]))

    labels = [str(model.config.id2label.get(index, index)) for index in range(model.config.num_labels)]
    activation = "softmax" if scores == len(labels) + 1 else "sigmoid"
    recipe = {
        "family": "detr",
        "activation": activation,
        "labels": labels,
        "input": feed,
    }
    (folder / "model.yaml").write_text(json.dumps(recipe, ensure_ascii=False) + "\n", encoding="utf-8")


def main() -> None:
    if len(sys.argv) != 3 or not Path(sys.argv[2]).is_dir():
        sys.exit("usage: export_hf.py OWNER/NAME OUTDIR, where OUTDIR is an existing folder")
    name, folder = sys.argv[1], Path(sys.argv[2])

    # Given PyTorch weights, Transformers would otherwise fetch a safetensors copy too, in the background.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"

    # The libraries print from both Python and C++, so the descriptors themselves are redirected.
    with (
        os.fdopen(os.dup(2), "w", errors="replace") as stderr,
        open(os.devnull, "w") as null,
    ):
        os.dup2(null.fileno(), 1)
        os.dup2(null.fileno(), 2)
        try:
            convert(name, folder)
        except Exception as error:
            cause = error if isinstance(error, ExportError) else f"export failed: {summary(error)}"
            print(f"{name}: {cause}", file=stderr)
            sys.exit(1)


if __name__ == "__main__":
    main()
