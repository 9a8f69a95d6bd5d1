"""Run the selection studies, and draw their figures beside this file."""

from pathlib import Path

from matplotlib import pyplot

import mixcover as mc


def save(name):
    pyplot.savefig(Path(__file__).with_name(f"study-{name}.png"), dpi=100)


candidates = mc.run("candidates").sel(bound=["naive", "best"])
mc.plot_coverage(candidates, "tau")
save("candidates")

oracle = candidates.sel(process=candidates.event == "oracle").squeeze()
_, axes = pyplot.subplots(1, 2, figsize=(7.2, 3.2), sharey=True, layout="constrained")
for ax, (count, cells) in zip(axes, oracle.groupby("count"), strict=True):
    for bound, style in (("best", "s--C0"), ("naive", "o-C1")):
        ax.plot(cells.tau, 2 * cells.half_width.sel(bound=bound), style, label=f"2 eps of {bound}")
    # The oracle event's tightest half-width is a quantile of half the excess risk.
    ax.plot(cells.tau, 2 * cells.tightest.sel(bound="naive"), "^-k", label="actual: 95% quantile")
    ax.plot(cells.tau, cells.measure_mean.sel(measure="excess risk"), "v:k", label="actual: mean")
    ax.set_title(f"Best of {count} on AR(phi), n = 1,000", loc="left", fontsize=9)
    ax.set(xscale="log", yscale="log", xlabel="tau", ylabel="excess risk" * (ax is axes[0]))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")
axes[1].legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
save("excess")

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
