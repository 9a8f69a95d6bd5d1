"""Run the tightness study, and draw its figure beside this file."""

from pathlib import Path

from matplotlib import pyplot

import mixcover as mc

mc.plot_slack(mc.run("tightness").sel(delta=0.05).drop_sel(bound=["thinned", "best"]), "n")
pyplot.savefig(Path(__file__).with_name("tightness.png"), dpi=100)
