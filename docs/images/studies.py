"""Run the selection studies, and draw their figures beside this file."""

from pathlib import Path

from matplotlib import pyplot

import mixcover as mc


def save(name):
    pyplot.savefig(Path(__file__).with_name(f"study-{name}.png"), dpi=100)


mc.plot_coverage(mc.run("candidates").sel(bound=["naive", "best"]), "tau")
save("candidates")

mc.plot_slack(mc.run("thresholds"), "n")
save("thresholds")

mc.plot_coverage(mc.run("reuse"), "process")
save("reuse")

splits = mc.run("splits")
shuffled = splits.measure_mean.sel(measure="optimism")[0].item()
panels = {
    "walk-forward": ([1, 2, 3, 4, 5, 6], "horizon"),
    "purged folds": ([7, 8, 9, 10, 11, 12], "horizon"),
    "folds with an embargo alone": ([7, 13, 14, 15, 16, 17], "embargo"),
}
_, axes = pyplot.subplots(1, 3, figsize=(7.2, 3.2), sharey=True, layout="constrained")
for ax, (title, (places, gap)) in zip(axes, panels.items(), strict=True):
    mc.plot_measures(splits.isel(process=places), gap, measures="optimism", ax=ax)
    ax.set_title(title, loc="left", fontsize=9)
    ax.set(xlabel="gap (rows)", ylabel="optimism" * (ax is axes[0]))
    ax.axhline(0, color="black", linewidth=0.8)
    ax.axhline(shuffled, color="grey", linestyle=":")
axes[0].text(0, shuffled - 0.005, "shuffled folds", va="top", fontsize=9)
save("splits")

leakage = mc.run("leakage").isel(process=slice(10))
mc.plot_measures(leakage, "leak", measures=["reported loss", "out-of-time loss", "live risk"])
save("leakage")
