"""What each trained test model should give, worked out in NumPy from the model's description.

Nothing here is shared with Fovea's decoders or its inference engine, so agreement between the two is evidence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

STRIDES = (8, 16, 32)


class Mapping(NamedTuple):
    """input position = photo position * scale + offset. Pairs are x, y; pixel i covers i to i + 1."""

    photo: np.ndarray
    size: np.ndarray
    scale: np.ndarray
    offset: np.ndarray

    def to_photo(self, points):
        return (points - self.offset) / self.scale


def sigmoid(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def pixel_centres(size):
    return [np.arange(side) + 0.5 for side in size]


def sample(plane, xs, ys):
    """Bilinear values on the grid xs by ys, with the edges repeated. OpenCV would round positions to 1/32 pixel."""
    for positions in (ys, xs):
        last = len(plane) - 1
        index = np.clip(positions - 0.5, 0, last)
        low = index.astype(int)
        weight = (index - low).reshape(-1, *[1] * (plane.ndim - 1))
        plane = (plane[low] * (1 - weight) + plane[np.minimum(low + 1, last)] * weight).swapaxes(0, 1)
    return plane


# Fitting a photo to the input. Each gives the pixels, the scale and the offset.


def stretch(image, photo, size):
    return cv2.resize(image, size.tolist(), interpolation=cv2.INTER_LINEAR), size / photo, np.zeros(2)


def letterbox(image, photo, size, pad, centred):
    # Halves round up, as in C; Python's round() would take them to the even side.
    content = np.maximum(np.floor(photo * (size / photo).min() + 0.5), 1).astype(int)
    left, top = offset = (size - content) // 2 if centred else np.zeros(2, int)
    pixels, scale, _ = stretch(image, photo, content)
    canvas = np.full((size[1], size[0], 3), pad, np.float32)
    canvas[top : top + content[1], left : left + content[0]] = pixels
    return canvas, scale, offset


def centre_crop(image, photo, size):
    scale = size / (photo.min() * 224 / 256)
    offset = (size - photo * scale) / 2
    xs, ys = ((centres - offset[axis]) / scale[axis] for axis, centres in enumerate(pixel_centres(size)))
    return sample(image, xs, ys), scale, offset


# Detectors. Each turns the outputs, without their batch axis, into candidates in input pixels.


class Candidates(NamedTuple):
    boxes: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    points: np.ndarray | None = None
    coefficients: np.ndarray | None = None
    prototypes: np.ndarray | None = None


def cells(columns, rows):
    return np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).reshape(-1, 2)


def pyramid(size, strides=STRIDES):
    """The (column, row) of each cell of every level, and a column of their strides."""
    levels = [cells(*size // stride) for stride in strides]
    return np.concatenate(levels), np.repeat(strides, [len(level) for level in levels])[:, None]


def cell_rows(maps):
    """Channels-first maps as one row for each cell."""
    return np.concatenate([level.reshape(len(level), -1).T for level in maps])


def by_stride(outputs, prefix):
    return np.concatenate([outputs[f"{prefix}_{stride}"] for stride in STRIDES])


def corners(centres, sizes):
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def offset_boxes(offsets, grid, stride):
    return corners((offsets[:, :2] + grid) * stride, np.exp(offsets[:, 2:4]) * stride)


def binned_boxes(logits, grid, stride):
    bins = softmax(logits.reshape(len(logits), 4, -1))
    distances = bins @ np.arange(bins.shape[-1])
    return (np.tile(grid + 0.5, 2) + distances * (-1, -1, 1, 1)) * stride


def best_class(scores):
    return scores.argmax(1), scores.max(1)


def yolox(outputs, size):
    rows = outputs["output"]
    return Candidates(offset_boxes(rows, *pyramid(size)), *best_class(rows[:, 4:5] * rows[:, 5:]))


def fastestdet(outputs, size):
    rows = cell_rows(outputs.values())
    grid, stride = pyramid(size, [16])
    boxes = corners((grid + np.tanh(rows[:, 1:3])) * stride, sigmoid(rows[:, 3:5]) * size)
    return Candidates(boxes, *best_class(rows[:, :1] ** 0.6 * rows[:, 5:] ** 0.4))


def nanodet(outputs, size):
    boxes = binned_boxes(by_stride(outputs, "dis_pred_stride"), *pyramid(size))
    return Candidates(boxes, *best_class(by_stride(outputs, "cls_pred_stride")))


def deim(outputs, size):
    return Candidates(outputs["boxes"], outputs["labels"], outputs["scores"])


def yolov5(outputs, size):
    rows = outputs["output0"]
    return Candidates(corners(rows[:, :2], rows[:, 2:4]), *best_class(rows[:, 4:5] * rows[:, 5:]))


def yolov5_raw(outputs, size):
    anchors = np.array(
        [[(10, 13), (16, 30), (33, 23)], [(30, 61), (62, 45), (59, 119)], [(116, 90), (156, 198), (373, 326)]]
    )
    grid, stride = pyramid(size)
    rows = sigmoid(cell_rows(outputs.values())).reshape(len(grid), 3, -1)
    rows[..., :2] = (2 * rows[..., :2] - 0.5 + grid[:, None]) * stride[:, None]
    rows[..., 2:4] = (2 * rows[..., 2:4]) ** 2 * anchors[np.searchsorted(STRIDES, stride[:, 0])]
    return yolov5({"output0": np.concatenate(rows)}, size)


def yolov8(outputs, size):
    rows = outputs["output0"].T
    boxes = corners(rows[:, :2], rows[:, 2:4])
    return Candidates(boxes, *best_class(rows[:, 4:84]), coefficients=rows[:, 84:], prototypes=outputs.get("output1"))


def yolov8_face(outputs, size):
    rows = cell_rows(outputs.values())
    grid, stride = pyramid(size)
    raw = rows[:, 65:].reshape(-1, 5, 3)
    points = np.dstack([(2 * raw[..., :2] + grid[:, None]) * stride[:, None], sigmoid(raw[..., 2])])
    return Candidates(binned_boxes(rows[:, :64], grid, stride), *best_class(sigmoid(rows[:, 64:65])), points)


def ultraface(outputs, size):
    scores = outputs["scores"][:, 1]
    return Candidates(outputs["boxes"] * np.tile(size, 2), np.ones(len(scores), int), scores)


def ultraface_raw(outputs, size):
    levels = {(40, 30): (10, 16, 24), (20, 15): (32, 48), (10, 8): (64, 96), (5, 4): (128, 192, 256)}
    centres = np.concatenate([np.repeat((cells(*shape) + 0.5) / shape, len(levels[shape]), 0) for shape in levels])
    sides = np.concatenate([np.tile(levels[shape], np.prod(shape)) for shape in levels])
    sizes = np.minimum(sides[:, None] / size, 1)
    offsets = outputs["boxes"]
    boxes = corners(centres + 0.1 * offsets[:, :2] * sizes, sizes * np.exp(0.2 * offsets[:, 2:]))
    return ultraface(outputs | {"boxes": boxes}, size)


def yunet(outputs, size):
    classes, objectness, offsets, raw = (by_stride(outputs, name) for name in ("cls", "obj", "bbox", "kps"))
    grid, stride = pyramid(size)
    points = np.dstack([(raw.reshape(-1, 5, 2) + grid[:, None]) * stride[:, None], np.ones((len(raw), 5))])
    return Candidates(offset_boxes(offsets, grid, stride), *best_class(np.sqrt(classes * objectness)), points)


def tflite_ssd(outputs, size):
    boxes, classes, scores, count = outputs.values()
    found = slice(int(count))
    return Candidates(boxes[found, [1, 0, 3, 2]] * np.tile(size, 2), classes[found], scores[found])


# Results.


def area(boxes):
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(-1)


def suppress(found, order, iou):
    kept = []
    while len(order):
        best, order = order[0], order[1:]
        kept.append(best)
        box, others = found.boxes[best], found.boxes[order]
        shared = area(np.hstack([np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:])]))
        overlapping = shared > iou * (area(box) + area(others) - shared)
        order = order[~(overlapping & (found.classes[order] == found.classes[best]))]
    return kept


def instance_mask(logits, box, mapping):
    xs, ys = centres = pixel_centres(mapping.photo)
    zoom = logits.shape[::-1] / mapping.size
    positions = ((centres[axis] * mapping.scale[axis] + mapping.offset[axis]) * zoom[axis] for axis in (0, 1))
    inside = np.outer((box[1] <= ys) & (ys < box[3]), (box[0] <= xs) & (xs < box[2]))
    return inside & (sample(logits, *positions) > 0)


def objects(decode, nms=True):
    def finish(outputs, mapping, threshold, iou):
        found = decode(outputs, mapping.size)
        order = np.argsort(-found.scores, kind="stable")
        order = order[found.scores[order] >= threshold]
        results = []
        for index in suppress(found, order, iou) if nms else order:
            box = np.clip(mapping.to_photo(found.boxes[index].reshape(2, 2)), 0, mapping.photo).ravel()
            if area(box) == 0:
                continue
            item = {"class_id": int(found.classes[index]), "score": float(found.scores[index]), "box": box.tolist()}
            if found.points is not None:
                points = found.points[index]
                item["points"] = np.hstack([mapping.to_photo(points[:, :2]), points[:, 2:]]).tolist()
            if found.prototypes is not None:
                item["mask"] = instance_mask(np.tensordot(found.coefficients[index], found.prototypes, 1), box, mapping)
            results.append(item)
        return {"objects": results}

    return finish


def probabilities(outputs, *_):
    (logits,) = outputs.values()
    return {"scores": softmax(logits)}


def embedding(outputs, *_):
    (vector,) = outputs.values()
    return {"embedding": vector / np.linalg.norm(vector)}


def class_map(outputs, mapping, *_):
    (scores,) = outputs.values()
    classes = scores[..., 0] > 0.5 if scores.shape[-1] == 1 else scores.argmax(-1)
    # In integers, so that a centre exactly on the edge of a cell always goes to the cell that starts there.
    rows, columns = (
        (2 * np.arange(side) + 1) * count // (2 * side)
        for side, count in zip(mapping.photo[::-1], classes.shape, strict=True)
    )
    return {"map": classes[np.ix_(rows, columns)].astype(np.uint8)}


@dataclass(frozen=True)
class Model:
    """The input is (x - mean) / std, with x from 0 to 255 and mean and std in the model's channel order."""

    finish: Callable
    size: tuple[int, int]
    order: str
    mean: float | tuple = 0
    std: float | tuple = 1
    fit: Callable = stretch


def centred(pad):
    return partial(letterbox, pad=pad, centred=True)


def top_left(pad):
    return partial(letterbox, pad=pad, centred=False)


MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's, as RGB

MODELS = {
    "yolox_nano.onnx": Model(objects(yolox), (416, 416), "bgr", fit=top_left(114)),
    "fastestdet.onnx": Model(objects(fastestdet), (352, 352), "bgr", 0, 255),
    "nanodet_m_320.onnx": Model(objects(nanodet), (320, 320), "bgr", MEAN[::-1], STD[::-1], centred(0)),
    "deimv2_atto.onnx": Model(objects(deim, nms=False), (320, 320), "rgb", 0, 255),
    "yolov5n_fp16.onnx": Model(objects(yolov5), (640, 640), "rgb", 0, 255, centred(114)),
    "yolov5n_fp16_raw.onnx": Model(objects(yolov5_raw), (640, 640), "rgb", 0, 255, centred(114)),
    "yolov8n_int8.onnx": Model(objects(yolov8), (320, 320), "rgb", 0, 255, centred(114)),
    "yolov8n_seg_int8.onnx": Model(objects(yolov8), (320, 320), "rgb", 0, 255, centred(114)),
    "yolov8_lite_t_face.onnx": Model(objects(yolov8_face), (640, 640), "rgb", 0, 255, centred(0)),
    "ultraface_rfb_320.onnx": Model(objects(ultraface), (320, 240), "rgb", 127, 128),
    "ultraface_rfb_320_raw.onnx": Model(objects(ultraface_raw), (320, 240), "rgb", 127, 128),
    "yunet_n_dynamic.onnx": Model(objects(yunet), (640, 640), "bgr", fit=top_left(0)),
    "ssd_mobilenet_v1_coco_quant.tflite": Model(objects(tflite_ssd, nms=False), (300, 300), "rgb"),
    "deeplabv3_257.onnx": Model(class_map, (257, 257), "rgb", 127.5, 127.5),
    "selfie_segmentation.onnx": Model(class_map, (256, 256), "rgb", 0, 255),
    "road_segmentation_adas_0001.onnx": Model(class_map, (896, 512), "bgr"),
    "mobilenet_v2_quant.onnx": Model(probabilities, (224, 224), "rgb", MEAN, STD, centre_crop),
    "person_reid_retail_0288.onnx": Model(embedding, (128, 256), "bgr"),
    "osnet_x0_25_msmt17.onnx": Model(embedding, (128, 256), "rgb", MEAN, STD),
}


# Engines. Each gives a function from HxWx3 values to the outputs by name, in the model's order.


def open_onnx(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    picture, *sizes = session.get_inputs()
    names = [output.name for output in session.get_outputs()]

    def infer(pixels):
        tensor = pixels.transpose(2, 0, 1) if picture.shape[1] == 3 else pixels
        feed = {picture.name: tensor[None].astype(np.float16 if "float16" in picture.type else np.float32)}
        # DEIM scales its boxes to a second input. The input's own size leaves them in input pixels like the rest.
        feed |= {size.name: np.array([pixels.shape[1::-1]], np.int64) for size in sizes}
        return dict(zip(names, session.run(names, feed), strict=True))

    return infer


def open_tflite(path):
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    (picture,) = interpreter.get_input_details()

    def infer(pixels):
        interpreter.set_tensor(picture["index"], np.rint(pixels[None]).astype(np.uint8))
        interpreter.invoke()
        return {output["name"]: interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()}

    return infer


def load(path):
    """A function from a BGR picture to its result, for the model of MODELS that has this file's name."""
    path = Path(path)
    model = MODELS[path.name]
    infer = open_tflite(path) if path.suffix == ".tflite" else open_onnx(path)
    size = np.array(model.size)

    def run(image, threshold=0.4, iou=0.45):
        photo = np.array(image.shape[1::-1])
        ordered = image[..., ::-1] if model.order == "rgb" else image
        pixels, scale, offset = model.fit(ordered.astype(np.float32), photo, size)
        outputs = infer((pixels - np.float32(model.mean)) / np.float32(model.std))
        outputs = {name: tensor[0].astype(np.float64) for name, tensor in outputs.items()}
        return model.finish(outputs, Mapping(photo, size, scale, offset), threshold, iou)

    return run
