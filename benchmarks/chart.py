"""Draws the README's chart from the results of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.report import number
from benchmarks.workloads import classify, clips, detect, pose, recipes, rows, windows


def recipe_contenders(library: str) -> dict[str, str]:
    return {
        "dlcache": recipes.RAW,
        "dlcache, packed": recipes.PACKED,
        f"{library}, resized JPEGs": f"{library}, resized JPEGs",
        f"{library}, original JPEGs": library,
    }


# For each workload: its title, and its contenders by their labels.
PANELS = {
    "classify": (
        "Classification, 224 px",
        {
            "dlcache": classify.RAW,
            "dlcache, packed": classify.PACKED,
            "FFCV, without the flip": classify.FFCV,
            "torch, resized JPEGs": classify.STOCK_SMALL,
            "torch, original JPEGs": classify.STOCK,
        },
    ),
    "timm": ("timm's RandAugment recipe, 224 px", recipe_contenders("timm")),
    "simclr": ("SimCLR's two views, 224 px", recipe_contenders("lightly")),
    "detect": (
        "Detection with mosaics, 640 px",
        {
            "dlcache": detect.RAW,
            "dlcache, packed": detect.PACKED,
            "Ultralytics, from RAM": detect.ULTRALYTICS,
        },
    ),
    "pose": (
        "Pose, 736 px crops of 1080p",
        {
            "dlcache": pose.RAW,
            "dlcache, packed": pose.PACKED,
            "Albumentations": pose.ALBUMENTATIONS,
        },
    ),
    "windows": (
        "256 px windows of 16-bit scenes",
        {"dlcache": windows.RAW, "dlcache, packed": windows.PACKED, "rasterio": windows.KEPT_OPEN},
    ),
    "clips": ("Clips of 8 frames", {"dlcache": clips.RAW, "torch DataLoader": clips.STOCK}),
    "rows": (
        "Rows of 5.3 kB",
        {
            "dlcache": rows.RAW,
            "TensorDataset, by batch": rows.BY_BATCH,
            "TensorDataset": rows.STOCK,
        },
    ),
}


def draw(results: Mapping[str, Any], path: Path) -> None:
    """Leaves out what was not run."""
    figure = Figure(figsize=(10, 6.6), layout="constrained")
    figure.suptitle(f"Samples per second on {results['threads']} cores")
    for axes, (name, (title, labels)) in zip(
        figure.subplots(4, 2).flat, PANELS.items(), strict=True
    ):
        measured = results["workloads"].get(name, {}).get("contenders", {})
        rates = {
            label: measured[contender]["median"]["rate"]
            for label, contender in labels.items()
            if "median" in measured.get(contender, {})
        }
        colours = ["#1565c0" if label.startswith("dlcache") else "#9e9e9e" for label in rates]
        bars = axes.barh(list(rates), list(rates.values()), color=colours)
        axes.bar_label(bars, [number(rate) for rate in rates.values()], padding=3)
        axes.set(xticks=[], xmargin=0.25, ylim=(4.5, -0.5))
        axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
        axes.tick_params(left=False)
        axes.spines[:].set_visible(False)
    figure.savefig(path, dpi=110)
