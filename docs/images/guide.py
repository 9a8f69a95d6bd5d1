"""Run the guide's pages that draw a figure, and keep each figure beside this file."""

import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests" / "support"))

from manual import empty_folder, outdated  # noqa: E402

FIGURES = {"select": "gain", "splits": "folds", "monitor": "band", "comparing": "power"}

for page, figure in FIGURES.items():
    with empty_folder():
        outdated(HERE.parent / "guide" / f"{page}.md")
        shutil.copy(f"{figure}.png", HERE / f"guide-{figure}.png")
