"""Scores results with pycocotools. As a script: coco.py TRUTH RESULTS bbox|segm|keypoints."""

import contextlib
import io
import sys

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def pycocotools_figures(truth_file, results, kind):
    """`results` is a file or a list. Masks are scored on the pictures whose objects all have one."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(str(truth_file))
        scorer = COCOeval(truth, truth.loadRes(results if isinstance(results, list) else str(results)), kind)
        if kind == "segm":
            scorer.params.imgIds = [i for i in truth.imgs if all(each["segmentation"] for each in truth.imgToAnns[i])]
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    return scorer.stats.tolist()


if __name__ == "__main__":
    print(pycocotools_figures(*sys.argv[1:]))
