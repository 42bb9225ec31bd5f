"""MODEL FRAMES.npy OUTPUT.xml: reshapes a model to the frames and quantises it, as a skilled user of NNCF would."""

import sys

import nncf
import numpy as np
import openvino as ov

source, frames_file, output = sys.argv[1:]
frames = np.load(frames_file)
model = ov.convert_model(source, input=[1, *frames.shape[1:]])
calibration = nncf.Dataset(list(frames), lambda frame: frame[None].astype(np.float32))
ov.save_model(nncf.quantize(model, calibration, preset=nncf.QuantizationPreset.MIXED, subset_size=len(frames)), output)
