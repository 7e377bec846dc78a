"""RenderKeypoints' rules in plain NumPy, over whole planes. Poses are instances x points x 3."""

import numpy as np


def pixel_grid(size, stride):
    y, x = np.trunc((np.indices(size) + 0.5) * stride)
    return x, y


def heatmaps(groups, size, stride, radius, plateau, background=None, vector_scale=None):
    """`groups` has the points of each plane."""
    x, y = pixel_grid(size, stride)
    heat, weights = np.zeros((len(groups), *size)), np.ones((len(groups), *size))
    vectors, vector_weights = np.zeros((2, len(groups), 2, *size))
    for plane, points in enumerate(groups):
        for px, py, visibility in points:
            if visibility == -1:
                weights[plane] = 0
            elif visibility == 0 and background is not None:
                weights[plane] = background
            elif visibility > 0:
                steps = np.array([px - x, py - y])
                squares = (steps**2).sum(0)
                near = squares <= radius**2
                bell = np.exp(-squares / (2 * (2 * radius / 3) ** 2))
                heat[plane] = np.maximum(heat[plane], near if plateau else bell)
                written = near if plateau else np.ones(size, bool)
                vectors[plane][:, written] = steps[:, written] * (vector_scale or 0)
                vector_weights[plane][:, near] = 1
    maps = {"heatmaps": heat, "heatmap_weights": weights}
    if vector_scale is not None:
        maps["vectors"] = vectors.reshape(-1, *size)
        maps["vector_weights"] = vector_weights.reshape(-1, *size)
    return maps


def limbs(poses, pairs, size, stride, radius):
    x, y = pixel_grid(size, stride)
    vectors = np.zeros((len(pairs), 2, *size))
    for pose in poses:
        for limb, (start, stop) in enumerate(pose[np.array(pairs)]):
            length = np.hypot(*(stop - start)[:2])
            if start[2] > 0 and stop[2] > 0 and length > 0:
                dx, dy = (stop - start)[:2] / length
                along = (x - start[0]) * dx + (y - start[1]) * dy
                strength = 1 - abs((y - start[1]) * dx - (x - start[0]) * dy) / radius
                inside = (along >= 0) & (along <= length) & (strength >= 0)
                vectors[limb][:, inside] = np.outer([dx, dy], strength[inside])
    return {"vectors": vectors.reshape(-1, *size)}


def dekr(poses, areas, size, stride, radius, background):
    y, x = np.indices(size)
    parts, reach = poses.shape[1], radius / stride
    heat, weights = np.zeros((parts + 1, *size)), np.full((parts + 1, *size), background)
    vectors, vector_weights = np.zeros((2, parts, 2, *size))
    last_area = np.zeros(size)

    def within(low, high):
        return (x >= low[0]) & (x < high[0]) & (y >= low[1]) & (y < high[1])

    for pose, area in zip(poses, areas, strict=True):
        seen = pose[pose[:, 2] > 0]
        centre = seen.mean(0) if len(seen) else np.zeros(3)
        middle = np.trunc(centre[:2]) / stride - 0.5
        for plane, point in enumerate([*pose, centre]):
            at = point[:2] / stride - 0.5
            if point[2] == -1:
                weights[plane] = 0
            if point[2] <= 0 or (at < 0).any() or (at >= size[::-1]).any():
                continue
            sigma = reach if plane == parts else reach / 2
            window = within(np.floor(at - 3 * sigma - 1), np.ceil(at + 3 * sigma + 2))
            steps = np.array([x - at[0], y - at[1]])
            bell = np.exp(-(steps**2).sum(0) / (2 * sigma**2))
            heat[plane] = np.maximum(heat[plane], bell * window)
            weights[plane][window] = 1
            if plane < parts:
                free = ~vectors[plane].any(0) | (last_area >= area)
                written = free & within(np.trunc(middle - reach), np.trunc(middle + reach))
                vectors[plane][:, written] = steps[:, written]
                vector_weights[plane][:, written] = area**-0.5
                last_area[written] = area
    return {
        "heatmaps": heat,
        "heatmap_weights": weights,
        "vectors": vectors.reshape(-1, *size),
        "vector_weights": vector_weights.reshape(-1, *size),
    }
