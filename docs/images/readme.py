"""Run the grid study, and draw the README's figure beside this file."""

from pathlib import Path

from matplotlib import pyplot

import mixcover as mc

grid = mc.run("grid", reps=10_000)
ar = grid.sel(process=grid.phi >= 0, n=10_000, delta=0.05)
figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3), layout="constrained")
mc.plot_coverage(ar, "tau", ax=left).get_legend().remove()
mc.plot_slack(ar, "tau", ax=right).set_title("", loc="left")
left.annotate("nominal", (130, 0.93), ha="right", va="top", fontsize=9)
figure.savefig(Path(__file__).with_name("coverage.png"), dpi=130)
