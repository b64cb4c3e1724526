"""A stored defect's outline, from the full low-rank solver. It never changes the defect's box or the grade."""

import cv2
import numpy as np

from weftscan.kernels.reference.published import mcderf_saliency
from weftscan.service.model import Box, Picture

WINDOW_PX = 256
STEP_PX = 8
SHARE_OF_PEAK = 0.35


def outline(picture: Picture, box: Box) -> list[tuple[int, int]]:
    """A polygon in the positions of `box`. Where the solver cannot see the whole defect, it is the box."""
    corners = [(box.x, box.line), (box.end_x, box.line), (box.end_x, box.end_line), (box.x, box.end_line)]
    x = max(box.x + (box.width - WINDOW_PX) // 2, picture.x)
    line = max(box.line + (box.lines - WINDOW_PX) // 2, picture.line)
    window = picture.pixels[line - picture.line :, x - picture.x :][:WINDOW_PX, :WINDOW_PX]
    whole = x <= box.x and line <= box.line and box.end_x - x <= window.shape[1] and box.end_line - line <= len(window)
    if not whole or min(window.shape) < 8 * STEP_PX:
        return corners
    saliency = cv2.resize(mcderf_saliency(window, STEP_PX), None, fx=STEP_PX, fy=STEP_PX)
    inside = saliency[box.line - line : box.end_line - line, box.x - x : box.end_x - x]
    usual = np.median(saliency)
    salient = inside > usual + SHARE_OF_PEAK * (inside.max(initial=usual) - usual)
    contours, _ = cv2.findContours(salient.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return corners
    contour = contours[0] if len(contours) == 1 else cv2.convexHull(np.concatenate(contours))
    points = cv2.approxPolyDP(contour, 1.0, True).reshape(-1, 2)
    return [(box.x + int(u), box.line + int(v)) for u, v in points] if len(points) >= 3 else corners
