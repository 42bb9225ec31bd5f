from typing import Any

import numpy as np
import supervision

from ._native import Frame


def detections(frame: Frame) -> Any:
    """Supervision wants a track or a mask for all objects or for none. One that lacks it gets -1, or an empty mask."""
    objects, masks = frame.objects, [found.mask for found in frame.objects]
    blank = np.zeros((frame.height, frame.width), bool)
    has_masks, has_tracks = any(mask is not None for mask in masks), any(found.track for found in objects)
    return supervision.Detections(
        xyxy=np.array([found.box for found in objects], np.float32).reshape(-1, 4),
        mask=np.array([blank if mask is None else mask for mask in masks], bool) if has_masks else None,
        confidence=np.array([found.score for found in objects], np.float32),
        class_id=np.array([found.class_id for found in objects], int),
        tracker_id=np.array([found.track or -1 for found in objects], int) if has_tracks else None,
        data={"class_name": np.array([found.label for found in objects], str)},
    )
