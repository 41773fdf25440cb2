"""Average precision by pycocotools."""

import contextlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from harness import Side, python_side

CLASSES = ["drone", "bird", "airplane", "helicopter"]


def coco(annotations: list[dict[str, Any]], images: int) -> COCO:
    index = COCO()
    index.dataset = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": number} for number in range(len(CLASSES))],
        "annotations": [{"id": number, **rest} for number, rest in enumerate(annotations, 1)],
    }
    index.createIndex()
    return index


def annotation(image: int, category: int, corners: list[float], score: float) -> dict[str, Any]:
    x0, y0, x1, y1 = corners
    box = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "iscrowd": 0}
    return {"image_id": image, "category_id": category, "score": score, **box}


def pycocotools(path: Path) -> Side:
    outcomes = json.loads(path.read_text())
    truth, found = [], []
    for image, outcome in enumerate(outcomes):
        for label in outcome["labels"]:
            truth.append(annotation(image, label["class"], label["bounds"], 1.0))
        for each in outcome["detections"]:
            found.append(
                annotation(image, CLASSES.index(each["class"]), each["box"], each["score"])
            )

    def score() -> Any:
        with contextlib.redirect_stdout(io.StringIO()):
            scorer = COCOeval(coco(truth, len(outcomes)), coco(found, len(outcomes)), "bbox")
            scorer.evaluate()
            scorer.accumulate()
            scorer.summarize()
        return scorer.stats[:2]

    return python_side(score)


def check_scores(ours: dict[str, Any], theirs: Any) -> None:
    np.testing.assert_allclose([ours["mean"]["ap50_95"], ours["mean"]["ap50"]], theirs, atol=1e-9)
