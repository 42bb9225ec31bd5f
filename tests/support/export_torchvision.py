"""Exports torchvision's detectors to ONNX, each beside torchvision's own results on a picture.

Usage: export_torchvision.py PICTURE FOLDER

PICTURE is 320x320; SSD takes its top left 300x300. The weights are seeded and then scaled to suit that picture, so the
detections mean nothing but exercise the decoding. Layers are narrower than the published ones, to keep the files small;
anchors, box coding and postprocessing are torchvision's.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torchvision.models import detection, resnet18
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.keypoint_rcnn import KeypointRCNNHeads, KeypointRCNNPredictor
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.ssd import SSDHead
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

SIDE, SSD_SIDE = 320, 300
CLASSES = 5
WIDTH = 64
NARROWING = 8
WANTED, THRESHOLD = 20, 0.4
SELECTION = {"score_thresh": 0.3, "nms_thresh": 0.5, "detections_per_img": 1000}
TOP_K = 10000
ZOO_MEAN = (102.9801, 115.9465, 122.7717)


# Networks.


def narrow(network):
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.in_channels = max(layer.in_channels // NARROWING, 3)
            layer.out_channels //= NARROWING
            layer.weight = nn.Parameter(torch.empty(layer.out_channels, layer.in_channels, *layer.kernel_size))
            layer.bias = nn.Parameter(torch.empty(layer.out_channels))
    return network


def pyramid(stages, extra_blocks=None):
    # The calibration does the work of batch normalisation.
    body = narrow(resnet18(norm_layer=nn.Identity))
    layers = {f"layer{stage}": str(level) for level, stage in enumerate(stages)}
    return BackboneWithFPN(body, layers, [(32 << stage) // NARROWING for stage in stages], WIDTH, extra_blocks)


def rcnn(kind, classes, **heads):
    return kind(
        pyramid([1, 2, 3, 4]),
        min_size=SIDE,
        max_size=SIDE,
        rpn_pre_nms_top_n_test=30,
        rpn_post_nms_top_n_test=100,
        box_head=TwoMLPHead(WIDTH * 7 * 7, WIDTH),
        box_predictor=FastRCNNPredictor(WIDTH, classes),
        **{f"box_{name}": value for name, value in SELECTION.items()},
        **heads,
    )


def faster_rcnn():
    return rcnn(detection.FasterRCNN, CLASSES)


def mask_rcnn():
    head, predictor = MaskRCNNHeads(WIDTH, [16], 1), MaskRCNNPredictor(16, 16, CLASSES)
    return rcnn(detection.MaskRCNN, CLASSES, mask_head=head, mask_predictor=predictor)


def keypoint_rcnn():
    head, predictor = KeypointRCNNHeads(WIDTH, [16]), KeypointRCNNPredictor(16, 17)
    return rcnn(detection.KeypointRCNN, 2, keypoint_head=head, keypoint_predictor=predictor)


def fcos():
    backbone = pyramid([2, 3, 4], LastLevelP6P7(WIDTH, WIDTH))
    return detection.FCOS(backbone, CLASSES, min_size=SIDE, max_size=SIDE, topk_candidates=TOP_K, **SELECTION)


def ssd300_vgg16():
    model = detection.ssd300_vgg16(weights_backbone=None, num_classes=CLASSES, topk_candidates=TOP_K, **SELECTION)
    narrow(model.backbone)
    channels = [layer.in_channels // NARROWING for layer in model.head.regression_head.module_list]
    model.backbone.scale_weight = nn.Parameter(model.backbone.scale_weight[: channels[0]])
    model.head = SSDHead(channels, model.anchor_generator.num_anchors_per_location(), CLASSES)
    return model


# Weights.

# The mean and deviation of a layer's output, by a part of its name. Other layers get 0 and 1.
SPREADS = {
    "rpn.head.bbox_pred": (0, 0.25),
    "box_predictor.cls_score": (0, 1.5),
    "box_predictor.bbox_pred": (0, 1.2),
    "mask_fcn_logits": (0, 2),
    "regression_head.bbox_reg": (2, 0.6),
    "regression_head.bbox_ctrness": (1, 1),
    "classification_head.cls_logits": (0, 2),
    "classification_head.module_list": (0, 1.5),
}


def calibrate(model, image):
    """Draws each layer's weights and standardises its output on the picture; otherwise every cell scores alike."""
    pending = {
        layer: next((spread for part, spread in SPREADS.items() if part in name), (0, 1))
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear)
    }

    def standardise(layer, inputs):
        # A head shared by several levels is set by the first, which has the most cells.
        if layer not in pending:
            return
        mean, deviation = pending.pop(layer)
        layer.weight.normal_()
        layer.bias.zero_()
        channels = layer.forward(*inputs).transpose(0, 1).flatten(1)
        # Centring each channel of a map of one cell would leave nothing of it.
        centres = channels.mean(1) if channels.shape[1] > 1 else channels.mean()
        gain = deviation / (channels - centres.reshape(-1, 1)).std()
        layer.weight *= gain
        layer.bias += mean - centres * gain

    hooks = [layer.register_forward_pre_hook(standardise) for layer in pending]
    model([image])
    for hook in hooks:
        hook.remove()
    assert not pending


def object_biases(model):
    """Views of the biases that raise the score of every class but the background."""
    if isinstance(model, detection.FCOS):
        return [model.head.classification_head.cls_logits.bias]
    if isinstance(model, detection.ssd.SSD):
        return [layer.bias.view(-1, CLASSES)[:, 1:] for layer in model.head.classification_head.module_list]
    return [model.roi_heads.box_predictor.cls_score.bias[1:]]


def balance_levels(ssd, image):
    """Gives each level of SSD a few detections. By number alone the finest would have them all, leaving the default
    boxes of the others untested."""
    _, features = Form(ssd).features([image])
    layers = ssd.head.classification_head.module_list
    for layer, level, bias in zip(layers, features.values(), object_biases(ssd), strict=True):
        logits = layer(level).view(len(bias), CLASSES, -1)
        margins = logits[:, 1:].amax(1) - logits[:, 0]
        bias += 4 - margins.flatten().topk(3).values.mean()


def thin_out(model, image):
    """Bisects the class biases until about WANTED detections pass THRESHOLD."""
    shift = -6.0
    for step in (3, 1.5, 0.75, 0.38, 0.19, 0.09, 0.05, 0):
        for bias in object_biases(model):
            bias += shift
        (result,) = model([image])
        shift = step if (result["scores"] > THRESHOLD).sum() < WANTED else -step
    return result


# Forms of export other than the whole model.


class Form(nn.Module):
    input = "images"

    def __init__(self, model):
        super().__init__()
        self.model = model

    def example(self, image):
        return image[None]

    def features(self, pictures):
        images, _ = self.model.transform(pictures)
        return images, self.model.backbone(images.tensors)

    def proposals(self, pictures):
        images, features = self.features(pictures)
        return features, self.model.rpn(images, features)[0], images.image_sizes


class RawRcnn(Form):
    outputs = ("rois", "class_logits", "box_regression")

    def forward(self, pictures):
        features, proposals, sizes = self.proposals(pictures)
        heads = self.model.roi_heads
        return proposals[0], *heads.box_predictor(heads.box_head(heads.box_roi_pool(features, proposals, sizes)))


class RawSsd(Form):
    outputs = ("cls_logits", "bbox_regression")

    def forward(self, pictures):
        _, features = self.features(pictures)
        results = self.model.head(list(features.values()))
        return tuple(results[name] for name in self.outputs)


class RawFcos(RawSsd):
    outputs = (*RawSsd.outputs, "bbox_ctrness")


class ZooMaskRcnn(Form):
    """The interface of the ONNX model zoo's MaskRCNN-12: BGR less a mean in, masks of 28x28 over each box out."""

    input = "image"
    outputs = ("boxes", "labels", "scores", "masks")
    mean = torch.tensor(ZOO_MEAN).view(3, 1, 1)

    def example(self, image):
        return image.flip(0) * 255 - self.mean

    def forward(self, image):
        (result,), _ = self.model.roi_heads(*self.proposals([(image + self.mean)[[2, 1, 0]] / 255]))
        return tuple(result[name] for name in self.outputs)


def export(module, example, path, results, **names):
    torch.onnx.export(module.eval(), (example,), path.with_suffix(".onnx"), dynamo=False, opset_version=17, **names)
    np.savez_compressed(path.with_suffix(".npz"), **{name: tensor.numpy() for name, tensor in results.items()})


# Each network, whether its whole form takes a batch or a list of one picture, and its other forms by suffix.
NETWORKS = [
    (faster_rcnn, True, {"raw": RawRcnn}),
    (mask_rcnn, False, {"zoo": ZooMaskRcnn}),
    (keypoint_rcnn, True, {}),
    (fcos, True, {"raw": RawFcos}),
    (ssd300_vgg16, True, {"raw": RawSsd}),
]


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    picture = torch.from_numpy(np.array(Image.open(arguments.picture).convert("RGB"))).permute(2, 0, 1) / 255
    if picture.shape[1:] != (SIDE, SIDE):
        parser.error(f"the picture must be {SIDE}x{SIDE}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    # Tracing warns of each size that it fixes, and these exports are meant for one size.
    warnings.simplefilter("ignore")

    for build, batched, forms in NETWORKS:
        torch.manual_seed(0)
        model = build().eval()
        image = (picture[:, :SSD_SIDE, :SSD_SIDE] if build is ssd300_vgg16 else picture).contiguous()
        calibrate(model, image)
        if build is ssd300_vgg16:
            balance_levels(model, image)
        results = thin_out(model, image)
        export(model, image[None] if batched else [image], arguments.folder / build.__name__, results)
        for suffix, kind in forms.items():
            form, path = kind(model), arguments.folder / f"{build.__name__}_{suffix}"
            export(form, form.example(image), path, results, input_names=[form.input], output_names=form.outputs)


if __name__ == "__main__":
    main()
