"""Prepares models for DL Streamer. It is a program, as OpenVINO's wheel cannot share a process with OpenCV's copy.

peer_models.py cast MODEL OUTPUT.xml
peer_models.py quantise MODEL OUTPUT.xml FRAMES.npy
"""

import sys

import numpy as np
import openvino as ov


def cast(source):
    """The same graph, with an output of float32."""
    steps = ov.preprocess.PrePostProcessor(ov.Core().read_model(source))
    steps.output().tensor().set_element_type(ov.Type.f32)
    return steps.build()


def quantise(source, frames_file):
    """Reshaped to the frames and quantised, as a skilled user of NNCF would."""
    import nncf

    frames = np.load(frames_file)
    model = ov.convert_model(source, input=[1, *frames.shape[1:]])
    calibration = nncf.Dataset(list(frames), lambda frame: frame[None].astype(np.float32))
    return nncf.quantize(model, calibration, preset=nncf.QuantizationPreset.MIXED, subset_size=len(frames))


if __name__ == "__main__":
    step, source, output, *rest = sys.argv[1:]
    ov.save_model({"cast": cast, "quantise": quantise}[step](source, *rest), output, compress_to_fp16=False)
