"""prepare_onnx.py MODEL: writes model.onnx as vendors' compilers take it, and its outputs for the test frames.

It is float32, with one input of a fixed size and its channels first, the job's outputs, and the target's operator set.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import onnx
import onnxruntime
import onnxsim
from compile_job import INPUT, Job
from onnx import TensorProto, helper, numpy_helper

HORIZON_OPSET = 11
ROUNDING = {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "ConvInteger"}


def refuse(reason: str) -> None:
    sys.exit(f"ERROR: {reason}")


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def constants(graph: onnx.GraphProto) -> dict[str, Any]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def shapes(graph: onnx.GraphProto) -> dict[str, list[int]]:
    values = [*graph.input, *graph.value_info, *graph.output]
    return {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in values}


def add_constant(graph: onnx.GraphProto, numbers: Any, dtype: Any) -> str:
    name = f"fovea_constant_{len(graph.initializer)}"
    while any(tensor.name == name for tensor in graph.initializer):
        name += "_"
    graph.initializer.append(numpy_helper.from_array(np.array(numbers, dtype), name))
    return name


def rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    """Tensors that have one of the new names already make way."""
    names = {new: f"{new}_before" for new in names.values()} | names
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    for tensor in graph.initializer:
        tensor.name = names.get(tensor.name, tensor.name)


def widen_halves(graph: onnx.GraphProto) -> None:
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute)]
    for tensor in tensors:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for node in graph.node:
        if node.op_type == "Cast" and attributes(node)["to"] == TensorProto.FLOAT16:
            next(each for each in node.attribute if each.name == "to").i = TensorProto.FLOAT


def set_ports(graph: onnx.GraphProto, job: Job) -> None:
    rename(graph, {job.input: INPUT} | {output["tensor"]: output["name"] for output in job.outputs})
    if job.channels_last:
        rename(graph, {INPUT: "channels_last"})
        graph.node.insert(0, helper.make_node("Transpose", [INPUT], ["channels_last"], perm=[0, 2, 3, 1]))
    del graph.output[:]
    graph.output.extend(helper.make_empty_tensor_value_info(output["name"]) for output in job.outputs)
    set_size(graph, *job.own_size)


def set_size(graph: onnx.GraphProto, width: int, height: int) -> None:
    del graph.input[:], graph.value_info[:]
    graph.input.append(helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, 3, height, width]))
    for output in graph.output:
        output.ClearField("type")


def simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without what the outputs do not need, with constants folded, and with the shape of every tensor."""
    needed = {output.name for output in model.graph.output}
    for index, node in reversed(list(enumerate(model.graph.node))):
        if needed.isdisjoint(node.output):
            del model.graph.node[index]
        else:
            needed.update(node.input)
    for output, result in zip(model.graph.output, run(model, blank(model)), strict=True):
        output.CopyFrom(
            helper.make_tensor_value_info(output.name, helper.np_dtype_to_tensor_dtype(result.dtype), result.shape)
        )
    return onnx.shape_inference.infer_shapes(onnxsim.simplify(model)[0])


def slice_shuffles(graph: onnx.GraphProto) -> None:
    """ShuffleNets pick every other channel by reshaping, transposing and gathering, which an NPU leaves to the CPU.

    Any such chain that amounts to a slice of the channels becomes one.
    """
    known, sides = constants(graph), shapes(graph)
    # For a tensor that only rearranges a picture-like one: that one, and where in it each element comes from.
    moved: dict[str, tuple[str, Any]] = {}
    for node in graph.node:
        if node.op_type not in ("Reshape", "Transpose", "Gather"):
            continue
        source, result = node.input[0], node.output[0]
        if source not in moved and len(sides.get(source, [])) == 4:
            moved[source] = source, np.arange(np.prod(sides[source]), dtype=np.int32).reshape(sides[source])
        if source not in moved or not all(sides.get(result, [0])):
            continue
        origin, places = moved[source]
        if node.op_type == "Reshape":
            moved[result] = origin, places.reshape(sides[result])
        elif node.op_type == "Transpose":
            moved[result] = origin, places.transpose(attributes(node).get("perm"))
        elif node.input[1] in known:
            picked = places.take(known[node.input[1]], attributes(node).get("axis", 0))
            whole = moved[origin][1]
            if picked.ndim != 4 or picked.shape[1] < 2:
                continue
            first, second = picked[0, :2, 0, 0] // whole[0, 0].size
            if second > first and np.array_equal(picked, whole[:, first :: second - first]):
                bounds = [add_constant(graph, [each], np.int64) for each in (first, whole.shape[1], 1, second - first)]
                node.CopyFrom(helper.make_node("Slice", [origin, *bounds], [result], node.name))


def free_resizes(graph: onnx.GraphProto) -> None:
    """Makes enlargements to a fixed size into enlargements by a factor, so that they follow the input."""
    sides = shapes(graph)
    for node in graph.node:
        if node.op_type == "Resize" and len(node.input) == 4 and node.input[3]:
            factors = np.divide(sides[node.output[0]], sides[node.input[0]])
            if np.array_equal(factors, factors.round()):
                node.input[2:] = [add_constant(graph, factors, np.float32)]


def set_opset(model: onnx.ModelProto, version: int) -> None:
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", version))


def lower_operators(model: onnx.ModelProto) -> None:
    """Writes newer operators as operator set 11 has them. ONNX's own converter gives up on most of these."""
    graph = model.graph
    known, sides = constants(graph), shapes(graph)
    nodes = []
    for node in graph.node:
        kind, inputs, kept = node.op_type, list(node.input), attributes(node)
        for newer in ("allowzero", "num_outputs", "noop_with_empty_axes", "training_mode", "saturate"):
            kept.pop(newer, None)
        if kind in ("Split", "Squeeze", "Unsqueeze") or kind.startswith("Reduce"):
            if len(inputs) == 2 and inputs[1] in known:
                kept["split" if kind == "Split" else "axes"] = known[inputs.pop()].tolist()
        elif kind == "Resize":
            inputs[1:3] = [name or add_constant(graph, [], np.float32) for name in inputs[1:3]]
            for newer in ("antialias", "keep_aspect_ratio_policy"):
                kept.pop(newer, None)
        elif kind == "AveragePool":
            kept.pop("dilations", None)
        elif kind == "HardSwish":
            gate = f"{node.output[0]}_gate"
            nodes.append(helper.make_node("HardSigmoid", inputs, [gate], alpha=1 / 6, beta=0.5))
            kind, inputs = "Mul", [inputs[0], gate]
        elif kind == "Softmax" and opset(model) >= 13:
            # It used to span all axes from `axis` on.
            order = list(range(len(sides[inputs[0]])))
            axis, last = order[kept.get("axis", -1)], order[-1]
            kept["axis"] = last
            if axis != last:
                order[axis], order[last] = last, axis
                before, after = f"{node.output[0]}_before", f"{node.output[0]}_after"
                nodes.append(helper.make_node("Transpose", inputs, [before], perm=order))
                nodes.append(helper.make_node("Softmax", [before], [after], axis=last))
                kind, inputs, kept = "Transpose", [after], {"perm": order}
        nodes.append(helper.make_node(kind, inputs, list(node.output), node.name, **kept))
    del graph.node[:]
    graph.node.extend(nodes)
    set_opset(model, HORIZON_OPSET)
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        refuse(f"export it with opset 11, the newest that Horizon's compiler reads ({str(error).splitlines()[0]})")


def opset(model: onnx.ModelProto) -> int:
    return int(next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx")))


def blank(model: onnx.ModelProto) -> Any:
    return np.zeros([1, *shapes(model.graph)[INPUT]], np.float32)


def run(model: onnx.ModelProto, frames: Any) -> list[Any]:
    """The outputs for each frame in turn."""
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return [output for frame in frames for output in session.run(None, {INPUT: frame})]


def prepare(file: str, job: Job) -> None:
    model = onnx.load(file)
    if any(node.op_type in ROUNDING for node in model.graph.node):
        refuse("it is quantised already; give the float model, as the vendor's compiler quantises it in its own way")
    model.ir_version = min(max(model.ir_version, 4), 8)  # from 4 on, weights need not be inputs
    widen_halves(model.graph)
    set_ports(model.graph, job)
    model = simplified(model)
    if opset(model) < HORIZON_OPSET:
        model = simplified(onnx.version_converter.convert_version(model, HORIZON_OPSET))

    noise = np.random.default_rng(0).uniform(0, 255, blank(model).shape)
    before = run(model, job.normalised(noise))
    slice_shuffles(model.graph)
    free_resizes(model.graph)
    if job.target == "x5" and opset(model) > HORIZON_OPSET:
        lower_operators(model)
    for old, new in zip(before, run(model, job.normalised(noise)), strict=True):
        if old.shape != new.shape or not np.allclose(old, new, rtol=1e-3, atol=1e-3 * np.abs(old).max()):
            refuse("its results change when its operators are rewritten; export it with opset 11")

    set_size(model.graph, *job.size)
    model = simplified(model)
    for output in job.outputs:
        if shapes(model.graph)[output["name"]] != output["shape"]:
            refuse(f"its output {output['tensor']} does not follow the input; export it at the size you want")
    onnx.save(model, "model.onnx")
    job.save_outputs("float.raw", run(model, job.normalised(job.test_frames())))


if __name__ == "__main__":
    prepare(sys.argv[1], Job.read())
