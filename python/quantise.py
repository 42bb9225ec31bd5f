"""quantise.py FOLDER: makes INT8 candidates of FOLDER/float.xml for `fovea optimize`, and prints a line for each.

They are 0.xml, 1.xml and so on, with ever more of the most sensitive layers in float.
"""

# ruff: noqa: E402
from __future__ import annotations

import contextlib
import json
import math
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Both libraries report their use over the network unless this package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import nncf
import numpy as np
import openvino as ov
import openvino.opset13 as ops
from nncf.quantization.range_estimator import RangeEstimatorParametersSet
from numpy.typing import ArrayLike, NDArray
from openvino._offline_transformations import apply_moc_transformations
from openvino.utils.node_factory import NodeFactory
from vendor_steps import Failure, cause, main

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

WEIGHTED = {"Convolution", "GroupConvolution", "MatMul"}
NEIGHBOUR_CORRELATION = 0.95
TENSOR_HEADROOM = 1.25
CHANNEL_HEADROOM = 1.5
TOLERATED_ERROR = 0.05**2
FLOAT_SHARES = (0, 1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)


@dataclass
class Job:
    sizes: list[tuple[int, int]]  # of each frame in frames.raw
    scale: float
    mean: list[float]
    std: list[float]
    logits: bool

    def frames(self) -> list[Pixels]:
        """Each is [3, height, width]."""
        with open("frames.raw", "rb") as file:
            return [np.fromfile(file, np.uint8, 3 * h * w).reshape(3, h, w) for w, h in self.sizes]


def layers(model: ov.Model) -> dict[str, ov.Node]:
    return {node.friendly_name: node for node in model.get_ordered_ops() if node.get_type_name() in WEIGHTED}


def widen(model: ov.Model) -> None:
    """Makes a float16 model compute in float32."""
    for node in model.get_ordered_ops():
        if node.get_output_element_type(0) != ov.Type.f16:
            continue
        if node.get_type_name() == "Constant":
            node.output(0).replace(ops.constant(node.data.astype(np.float32)).output(0))
        elif node.get_type_name() == "Convert":
            node.output(0).replace(ops.convert(node.input_value(0), np.float32).output(0))
        elif node.get_type_name() == "Parameter":
            node.set_element_type(ov.Type.f32)
    model.validate_nodes_and_infer_types()


def prepare(model: ov.Model, job: Job) -> ov.Model:
    """The model takes bytes, and normalises them itself: in its first weights, if there is no mean to subtract."""
    widen(model)
    ports = ov.preprocess.PrePostProcessor(model)
    ports.input(0).model().set_layout(ov.Layout("NCHW" if model.input(0).partial_shape[1] == 3 else "NHWC"))
    if any(job.mean):
        ports.input(0).preprocess().mean([mean / job.scale for mean in job.mean])
    ports.input(0).preprocess().scale([std / job.scale for std in job.std])
    model = ports.build()
    # NNCF must see SiLU as one operation, and biases and normalisation folded.
    apply_moc_transformations(model, cf=False)
    for index, node in enumerate(model.get_ordered_ops()):
        node.friendly_name = f"{node.friendly_name}#{index}"  # layers are found again by name
    ports = ov.preprocess.PrePostProcessor(model)
    ports.input(0).tensor().set_element_type(ov.Type.u8)
    return ports.build()


def varied(frame: Pixels, random: np.random.Generator) -> Pixels:
    """Part of the frame, enlarged, in other colours and contrast."""
    zoom = random.uniform(1, 3)
    values = frame.astype(np.float32)
    for axis in (1, 2):
        side = frame.shape[axis]
        places = np.arange(side) / zoom + random.uniform(0, (side - 1) * (1 - 1 / zoom))
        below = places.astype(int)
        share = np.expand_dims(places - below, 1) if axis == 1 else places - below
        values = values.take(below, axis) * (1 - share) + values.take(below + 1, axis, mode="clip") * share
    grey = values.mean(0)
    values = grey + (values[random.permutation(3)] - grey) * random.uniform(0.5, 3)
    values = (values - grey.mean()) * random.uniform(0.7, 2) + random.uniform(64, 192)
    return np.asarray(values[:, :, :: random.choice([-1, 1])].clip(0, 255), np.uint8)


def pictures(model: ov.Model, job: Job) -> list[Pixels]:
    """Inputs of the model's size. Every other one is varied, as ranges that fit one scene clip what comes later."""
    shape = [side.get_min_length() for side in model.input(0).partial_shape]
    planar = shape[1] == 3
    height, width = shape[2:] if planar else shape[1:3]
    random = np.random.default_rng(0)
    made = []
    for index, frame in enumerate(job.frames()):
        shown = varied(frame, random) if index % 2 else frame
        filled = np.pad(shown, [(0, 0), (0, height - frame.shape[1]), (0, width - frame.shape[2])], "wrap")
        made.append(np.ascontiguousarray(filled if planar else filled.transpose(1, 2, 0))[None])
    return made


def set_constants(node: ov.Node, *values: ArrayLike) -> None:
    """Gives them to the inputs after the first."""
    for port, value in enumerate(values, 1):
        node.input(port).replace_source_output(ops.constant(np.asarray(value, np.float32)).output(0))


def roomy_steps(low: Floats, high: Floats, headroom: float) -> tuple[Floats, int]:
    """A step for each range, with room for a scene that excites it more than this one did, and one zero point."""
    high = np.float32(headroom) * np.maximum(high, np.float32(max(float(np.median(high)) / 10, 1e-6)))
    # An activation bounds most values from below, and those need no room there.
    low = np.minimum(np.where(low < -0.5, headroom * low, low), np.median(low))
    if not low.any():
        return high / np.float32(255), 0
    steps = {zero: np.maximum(-low / zero, high / (255 - zero)) for zero in range(1, 255)}
    zero = min(steps, key=lambda zero: float(np.square(steps[zero]).sum()))
    return steps[zero], zero


def adjust_ranges(model: ov.Model) -> None:
    for node in model.get_ordered_ops():
        if node.get_type_name() != "FakeQuantize":
            continue
        source, low, high = (node.input_value(port).get_node() for port in range(3))
        readers = [port.get_node() for port in node.output(0).get_target_inputs()]
        if source.get_type_name() == "Convert" and source.get_input_element_type(0) == ov.Type.u8:
            set_constants(node, 0, 255, 0, 255)
        elif low.data.size == 1:
            steps, zero = roomy_steps(low.data, high.data, TENSOR_HEADROOM)
            set_constants(node, *[-zero * steps.item(), (255 - zero) * steps.item()] * 2)
        elif all(reader.get_type_name() == "GroupConvolution" for reader in readers):
            # OpenVINO's faster depthwise convolution needs one scale and zero point, so the steps go into the weights.
            steps, zero = roomy_steps(low.data, high.data, CHANNEL_HEADROOM)
            set_constants(node, -zero * steps, (255 - zero) * steps, -zero, 255 - zero)
            for reader in readers:
                scaling = reader.input_value(1).get_node()
                set_constants(scaling, scaling.input_value(1).get_node().data * steps.reshape(-1, 1, 1, 1, 1))


def round_kernels(model: ov.Model, original: ov.Model) -> None:
    """Rounds each kernel so that its errors cancel on neighbouring pixels, which are mostly alike.

    The taps are rounded in turn, and those that remain make up for each error as far as they can.
    """
    exact = layers(original)
    for name, layer in layers(model).items():
        scaling, weights = layer.input_value(1).get_node(), exact[name].input_value(1).get_node()
        if scaling.get_type_name() != "Multiply" or weights.get_type_name() != "Constant" or weights.data.ndim < 4:
            continue
        stored = scaling.input_value(0).get_node().input_value(0).get_node()
        taps = np.argwhere(np.ones(weights.data.shape[-2:]))
        alike = NEIGHBOUR_CORRELATION ** np.linalg.norm(taps[:, None] - taps, axis=2)
        amends = np.linalg.cholesky(np.linalg.inv(alike)).T
        left = (weights.data / scaling.input_value(1).get_node().data).reshape(-1, len(taps)).astype(np.float64)
        for tap in range(len(taps)):
            error = left[:, tap] - left[:, tap].round().clip(stored.data.min(), stored.data.max())
            left -= np.outer(error, amends[tap] / amends[tap, tap])
        stored.output(0).replace(ops.constant(left.round().reshape(stored.data.shape).astype(np.int8)).output(0))


def quantise(original: ov.Model, inputs: list[Pixels]) -> ov.Model:
    # Only what enters a layer with weights is rounded. Sums and concatenations between two layers then lose nothing,
    # and Fovea runs them in one pass with the activation.
    others = {node.get_type_name() for node in original.get_ops()} - WEIGHTED - {"Parameter", "Constant", "Convert"}
    nncf.disable_logging()
    model = nncf.quantize(
        original.clone(),
        nncf.Dataset(inputs),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(inputs),
        ignored_scope=nncf.Scope(types=sorted(others), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
            # Without VNNI, sums of two products saturate at 16 bits, which bright pixels would reach.
            overflow_fix=nncf.OverflowFix.FIRST_LAYER,
            disable_bias_correction=True,  # it takes most of the time, and would tie biases to one scene
        ),
    )
    round_kernels(model, original)
    adjust_ranges(model)
    return model


def unrounded(port: ov.Input, original: ov.Node) -> ov.Output:
    """What enters a layer of the quantised model through `port`, as the same layer of the float model has it."""
    rounded, exact = port.get_source_output(), original.input_value(port.get_index()).get_node()
    if exact.get_type_name() == "Constant":
        return ops.constant(exact.data).output(0)
    return rounded.get_node().input_value(0) if rounded.get_node().get_type_name() == "FakeQuantize" else rounded


def sensitivities(quantised: ov.Model, original: ov.Model, inputs: list[Pixels], logits: bool) -> dict[str, float]:
    """The relative squared error of the outputs when one layer alone is rounded.

    Compiling is slow, so one graph has a switch for the rounding of each layer.
    """
    model, exact = quantised.clone(), layers(original)
    names = list(exact)
    switches = ops.parameter([len(names)], np.float32)
    for name, layer in layers(model).items():
        switch = ops.greater(ops.gather(switches, names.index(name), 0), np.float32(0))
        readers = layer.output(0).get_target_inputs()
        operands = [unrounded(port, exact[name]) for port in layer.inputs()]
        twin = NodeFactory("opset1").create(layer.get_type_name(), operands, layer.get_attributes())
        picked = ops.select(switch, layer, twin)
        for port in readers:
            port.replace_source_output(picked.output(0))
    outputs = [result.input_value(0) for result in model.get_results()]
    # Most logits are of background, and may move without changing a score.
    outputs = [ops.sigmoid(output).output(0) if logits else output for output in outputs]
    both = ov.Model(outputs, [*model.get_parameters(), switches])
    compiled = ov.Core().compile_model(both, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1})

    def results(picture: Pixels, switched: Floats) -> tuple[Floats, ...]:
        return tuple(compiled([picture, switched]).values())

    errors = np.zeros(len(names))
    for picture in inputs:
        expected = results(picture, np.zeros(len(names), np.float32))
        for index, switched in enumerate(np.eye(len(names), dtype=np.float32)):
            for found, wanted in zip(results(picture, switched), expected, strict=True):
                errors[index] += np.square(found - wanted).sum() / (np.square(wanted).sum() + 1)
    return dict(zip(names, errors / (len(inputs) * len(outputs)), strict=True))


def candidates(job: Job) -> Iterator[tuple[ov.Model, str]]:
    original = prepare(ov.Core().read_model("float.xml"), job)
    exact, inputs = layers(original), pictures(original, job)
    if not exact:
        raise Failure("the model has no convolution or matrix product to quantise")
    quantised = quantise(original, inputs)
    errors = sensitivities(quantised, original, inputs[len(inputs) // 2 :][:2], job.logits)
    names = sorted(errors, key=lambda name: -errors[name])
    # Such layers may pass on this footage, and would then cost accuracy on any other.
    least = sum(error > TOLERATED_ERROR for error in errors.values())
    counts = [math.ceil(len(names) * share) for share in FLOAT_SHARES]
    for count in sorted({min(max(least, count), counts[-1], len(names) - 1) for count in counts}):
        model = quantised.clone()
        for name, layer in layers(model).items():
            if name in names[:count]:
                for port in layer.inputs():
                    port.replace_source_output(unrounded(port, exact[name]))
        yield model, f"{count} of {len(names)} layers in float"


def run(folder: Path) -> None:
    os.chdir(folder)
    job = Job(**json.loads(Path("job.json").read_text()))
    lines = []
    # NNCF draws its progress on standard output.
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        try:
            for index, (model, text) in enumerate(candidates(job)):
                ov.save_model(model, f"{index}.xml", compress_to_fp16=False)
                lines.append(text)
        except (RuntimeError, ValueError, nncf.InternalError, nncf.ValidationError) as error:
            raise Failure(f"NNCF cannot quantise this model: {cause(str(error))}") from error
    print("\n".join(lines))


if __name__ == "__main__":
    main(run)
