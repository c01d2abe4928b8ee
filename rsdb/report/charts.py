"""Draws the report's charts as inline SVG. The browser renders their text, so it can be in any language."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from rsdb.report.facts import BINS, ClassSummary, Panel
from rsdb.report.html import brief
from rsdb.state.regions import BND, NEG, POS

COLOURS = {"POS": "#1d7fbf", "BND": "#f0a830", "NEG": "#c3cad4"}  # Their lightness differs, for the colour-blind.
_INK, _FAINT, _RULE = "#1c2733", "#66727f", "#e3e7ec"
_WIDTH = 6.4
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rsdb",
    "text.parse_math": False,  # A dollar sign in a name must not start a formula.
    "font.size": 11,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _FAINT),
    **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color"), _RULE),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left", "ytick.left"), False),
    "axes.axisbelow": True,
}


def chart[**P](draw: Callable[Concatenate[Figure, P], None]) -> Callable[P, Markup]:
    """Make a drawing function return SVG. The user's matplotlib settings are neither used nor changed."""

    @wraps(draw)
    def drawn(*arguments: P.args, **keywords: P.kwargs) -> Markup:
        with style.context(["default", _STYLE]), warnings.catch_warnings(), io.StringIO() as svg:
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = Figure()
            draw(figure, *arguments, **keywords)
            unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(svg, format="svg", dpi=220, transparent=True, metadata=unsigned)
            return Markup(svg.getvalue()[svg.getvalue().index("<svg") :])

    return drawn


@chart
def regions(figure: Figure, classes: Sequence[ClassSummary]) -> None:
    """Draw one bar for each class, split into its three regions."""
    labels = [brief(each.name, 20) for each in classes]
    widest = max(sum(1 if character.isascii() else 1.7 for character in label) for label in labels)
    height = 0.65 + (0.5 if len(classes) <= 4 else 0.33) * len(classes)
    axes = _axes(figure, height, left=0.3 + 0.1 * min(widest, 30))
    counts = np.array([(each.pos, each.bnd, each.neg) for each in classes])
    total, upper = counts[0].sum(), counts[:, :2].sum(axis=1).max()
    end = 1.3 * upper if 0 < upper < total / 3 else total  # Among many classes, NEG would fill the chart.
    for (region, colour), own, starts in zip(COLOURS.items(), counts.T, (counts.cumsum(1) - counts).T, strict=True):
        widths = np.minimum(own, end - starts)
        bars = axes.barh(range(len(classes)), widths, 0.72, starts, color=colour)
        texts = [f"{count / total:.1%}" if width > end / 7 else "" for count, width in zip(own, widths, strict=True)]
        axes.bar_label(bars, texts, label_type="center", color="white" if region == "POS" else _INK, size=10)
    axes.set_yticks(range(len(classes)), labels, color=_INK)
    unit = "objects" if end == total else f"objects; NEG runs on to {total:,}"
    axes.set(xlim=(0, end), ylim=(len(classes) - 0.5, -0.5), xlabel=unit)
    _count_along(axes.xaxis)


@chart
def probabilities(figure: Figure, panel: Panel) -> None:
    """Draw a histogram of the objects by probability, with the thresholds of the class."""
    axes, counts = _axes(figure, 3.1, top=0.5), panel.histogram[:, :BINS]
    middles, heights = (np.arange(BINS) + 0.5) / BINS, counts.sum(axis=0)
    for colour, own, tops in zip(COLOURS.values(), counts, counts.cumsum(axis=0), strict=True):
        axes.bar(middles[own > 0], own[own > 0], 0.9 / BINS, (tops - own)[own > 0], color=colour)
    # Most objects are often at 0 or at 1. That bar is cut off, so that the others show.
    ceiling = min(heights.max(), max(4 * heights[1:-1].max(), 1.1 * min(heights[0], heights[-1]), 20)) * 1.05 or 1
    for middle, height in zip(middles[heights > ceiling], heights[heights > ceiling], strict=True):
        axes.plot([middle - 0.03, middle + 0.03], [0.88 * ceiling, 0.92 * ceiling], color="white", linewidth=4)
        shift, side = (11, "left") if middle < 0.5 else (-11, "right")
        axes.annotate(f"{height:,}", (middle, 0.9 * ceiling), (shift, 0), textcoords="offset points", ha=side, size=10)
    alpha, beta = float(panel.summary.thresholds.alpha), float(panel.summary.thresholds.beta)
    for name, threshold, rise in (("alpha", alpha, 5), ("beta", beta, 19 if alpha - beta < 0.2 else 5)):
        axes.axvline(threshold, color=_INK, linestyle=(0, (3, 3)), linewidth=1)
        label, side = f"{name} {threshold:.3g}", "center" if threshold < 0.93 else "right"
        axes.annotate(label, (threshold, ceiling), (0, rise), textcoords="offset points", ha=side, color=_INK)
    axes.set(xlim=(-0.01, 1.01), ylim=(0, ceiling), xlabel="probability", ylabel="objects")
    _count_along(axes.yaxis)
    axes.grid(axis="y")


@chart
def plane(figure: Figure, panel: Panel) -> None:
    """Draw the map. Its dots are one bitmap, which is much smaller than the same dots in SVG."""
    axes = _axes(figure, 3.1, left=0.1, bottom=0.1)
    colour_of = dict(zip((POS, BND, NEG), COLOURS.values(), strict=True))
    order = np.argsort(panel.regions != NEG, kind="stable")
    colours, size = [colour_of[region] for region in panel.regions[order]], np.clip(16_000 / len(order), 11, 45)
    across, upwards = panel.positions[order].T
    axes.scatter(across, upwards, size, colours, linewidths=0, antialiased=False, rasterized=True)
    axes.update_datalim([(-0.3, -0.3), (0.3, 0.3)])  # Jitter must not be magnified when the objects lie on a line.
    axes.set_axis_off()


@chart
def tradeoff(figure: Figure, settings: Sequence[dict[str, Any]]) -> None:
    """Draw error against deferral for rows of `tune`, each of which must have an error."""
    axes = _axes(figure, 3.3, top=0.3)
    tried = np.array(sorted((each["deferral"], each["error"]) for each in settings))
    best = tried[tried[:, 1] < np.minimum.accumulate([np.inf, *tried[:-1, 1]])]
    axes.plot(*tried.T, "o", color=COLOURS["NEG"], markersize=4.5, label="other settings")
    axes.plot(*best.T, "o-", color=COLOURS["POS"], markersize=4.5, label="best trade-offs")
    for own in filter(lambda each: each["current"], settings):
        axes.plot(own["deferral"], own["error"], "o", color=COLOURS["BND"], mec=_INK, ms=10, label="this model")
    axes.set(xlabel="deferred", ylabel="wrong, of those decided")
    axes.set_xlim(0, max(tried[:, 0].max() * 1.05, 0.05))
    axes.set_ylim(0, max(tried[:, 1].max() * 1.1, 0.05))
    for line in axes.lines:
        line.set_clip_on(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1.02, 0.96), fontsize=10)
    axes.grid(axis="y")


def _count_along(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter(EngFormatter(sep=""))


def _axes(figure: Figure, height: float, left: float = 0.75, bottom: float = 0.55, top: float = 0.1) -> Axes:
    """Add axes with fixed margins, in inches. Measuring the text is slow, and the browser uses another font."""
    figure.set_size_inches(_WIDTH, height)
    return figure.add_axes((left / _WIDTH, bottom / height, 1 - (left + 0.3) / _WIDTH, 1 - (bottom + top) / height))
