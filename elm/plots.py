"""Tables -> figures, in one style."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elm.datasets import MANY_SETS, TITLES
from elm.verdicts import ENOUGH, interval

#: A method keeps its colour and marker in every figure (Okabe and Ito's palette).
METHODS: dict[str, dict[str, Any]] = {
    "kNN": {"color": "#D55E00", "marker": "s"},
    "ELM-kNN": {"color": "#0072B2", "marker": "o"},
    "tuned kNN": {"color": "#661100", "marker": "P"},
    "cosine kNN": {"color": "#882255", "marker": "d"},
    "linear projection": {"color": "#999933", "marker": ">"},
    "kNN on ELM outputs": {"color": "#E69F00", "marker": "v"},
    "ridge ELM": {"color": "#009E73", "marker": "^"},
    "textbook ELM": {"color": "#7B3294", "marker": "<"},
    "convolutional ELM": {"color": "#00513B", "marker": "*"},
    "self-tuning ELM": {"color": "#00513B", "marker": "p"},
    "linear ridge": {"color": "#999933", "marker": "x"},
    "random forest": {"color": "#8C613C", "marker": "v"},
    "SVM": {"color": "#CC79A7", "marker": "D"},
    "MLP": {"color": "#555555", "marker": "X"},
    # These two are only for old handouts: no chapter uses them.
    "tuned ELM-kNN": {"color": "#56B4E9", "marker": "h"},
    "NCA + kNN": {"color": "#8C613C", "marker": "P"},
}
#: A reader's own methods, in turn.
OTHERS: list[dict[str, Any]] = [
    {"color": colour, "marker": marker}
    for colour, marker in zip(
        ["#000000", "#332288", "#44AA99", "#AA4499"], "pPvX", strict=True
    )
]
#: The classes in a scatter plot.
CLASSES: list[dict[str, Any]] = [
    {"color": "#E69F00", "marker": "o"},
    {"color": "#0072B2", "marker": "^"},
    {"color": "#009E73", "marker": "s"},
]
SCALING_TITLES = {
    "none": "unscaled",
    "unit": "scaled to [0, 1]",
    "symmetric": "scaled to [−1, 1]",
    "standard": "standardised",
}


def use_style() -> None:
    """Make the book's style the default for new figures."""
    plt.style.use(Path(__file__).with_name("book.mplstyle"))


def style_of(method: str) -> dict[str, Any]:
    """A method's colour and marker, which "SVM, tuned" shares with "SVM"."""
    return METHODS.get(str(method).partition(",")[0], OTHERS[0])


def band(ax: Axes, x: Any, ends: Any, method: str, **style: Any) -> None:
    """Draw a curve in its interval; ``ends`` has the columns mean, low and high."""
    mean, low, high = 100 * np.asarray(ends, dtype=float).T[:3]
    usual = METHODS.get(method, {"color": OTHERS[0]["color"]})
    style = {"label": method, "markevery": 0.2, **usual, **style}
    ax.fill_between(x, low, high, color=style["color"], alpha=0.17, linewidth=0)
    ax.plot(x, mean, **style)


def intervals(ax: Axes, rows: pd.DataFrame, method: str | None = None) -> None:
    """A bar for each row's mean, low and high, styled as ``method`` or its name."""
    for place, (name, row) in enumerate(rows.iloc[:, :3].iterrows()):
        mean, low, high = 100 * row
        style = style_of(method or name)
        ax.plot([low, high], [place] * 2, color=style["color"])
        ax.plot(mean, place, markersize=7, **style)
    ax.axvline(0, color=METHODS["kNN"]["color"], linestyle="--", linewidth=1)
    ax.set_yticks(range(len(rows)), rows.index)
    ax.set_ylim(len(rows) - 0.5, -0.5)


def shared_legend(figure: Figure, columns: int = 3) -> None:
    """One legend below the figure, for the labelled lines of all its panels."""
    handles: dict[str, Any] = {}
    for ax in figure.axes:
        handles.update(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)


def paper_figure(
    curves: pd.DataFrame,
    title: str,
    *,
    paper: pd.DataFrame | None = None,
    majority: float | None = None,
    others: Mapping[str, Mapping[str, float]] | None = None,
) -> Figure:
    """Accuracy against width, and below it the paired gain, for each scaling.

    ``curves`` is `elm.verdicts.curves` for one data set, and ``paper`` the same for
    the paper's few splits. ``majority`` is the accuracy of always answering the
    commonest class. ``others`` maps further methods to their accuracy by scaling.
    Every method in ``curves`` is drawn, under its own name.
    """
    if len(set(pd.concat([curves, paper]).get("dataset", ()))) > 1:
        raise ValueError("These are several data sets. Select one, or use forest_plot.")
    names = [name for name in curves["method"].unique() if name != "knn"]
    others = others or {}
    styles = _styles([*names, *others])
    scalings = curves["scaling"].unique()
    figure = plt.figure(figsize=(6.4, 5.6), layout="constrained")
    axes = figure.subplots(2, len(scalings), sharex=True, sharey="row", squeeze=False)
    ends, gains = ["accuracy", "ci_low", "ci_high"], ["gain", "gain_low", "gain_high"]
    # The narrowest layers lose so much that they would flatten all the rest.
    wide = curves[curves["n_hidden"] >= min(ENOUGH[0], curves["n_hidden"].max())]
    levels = [wide["ci_low"].min(), wide["ci_high"].max()]
    levels += [value for other in others.values() for value in dict(other).values()]
    if near := majority is not None and majority > min(levels) - 0.1:
        levels.append(majority)
    for scaling, (top, bottom) in zip(scalings, axes.T, strict=True):
        for name in names:
            own = _rows(curves, scaling, name)
            band(top, own.index, own[ends], name, **styles[name])
            band(bottom, own.index, own[gains], name, **styles[name])
        knn = _rows(curves, scaling, "knn")
        band(top, knn.index, knn[ends], "kNN", linestyle="--", markevery=(0.1, 0.2))
        for name, accuracy in others.items():
            top.plot(knn.index[[0, -1]], [100 * accuracy[scaling]] * 2, **styles[name])
        if majority is not None and near:
            top.axhline(100 * majority, color="k", ls=":", label="majority class")
        elif majority is not None:  # so far below that it would flatten the curves
            note = f"majority class: {majority:.0%} ↓"
            top.text(0.98, 0.02, note, ha="right", size=10, transform=top.transAxes)
        bottom.axhline(0, color=METHODS["kNN"]["color"], linestyle="--", zorder=1.5)
        for name in names if paper is not None else ():
            few = 100 * _rows(paper, scaling, name)["gain"]
            colour = "0.3" if len(names) == 1 else styles[name]["color"]
            bottom.plot(few, color=colour, linewidth=0.8, label="paper's protocol")
        for ax in top, bottom:
            ax.axvspan(*ENOUGH, color="0.92", zorder=0, label="200–400 nodes")
        top.set_title(f"Input {SCALING_TITLES[scaling]}")
        bottom.set_xlabel("Hidden nodes $L$")

    low, high = 100 * min(levels), 100 * max(levels)
    room = 0.3 * (high - low) + 0.3
    limits = max(low - room, 0), high + room / 5
    axes[0, 0].set(xlim=(0, None), ylim=limits, ylabel="Accuracy (%)")
    wide = 100 * curves[curves["n_hidden"] >= min(100, curves["n_hidden"].max())][gains]
    low, high = min(wide["gain_low"].min(), 0), max(wide["gain_high"].max(), 0)
    room = 0.15 * (high - low) + 0.3
    axes[1, 0].set(ylim=(low - room, high + room), ylabel="Gain over kNN (points)")
    figure.suptitle(title, parse_math=False)
    shared_legend(figure)
    return figure


def forest_plot(claims: pd.DataFrame, claim: str = "C1") -> Figure:
    """A claim's effect on each data set, and a diamond for the mean's interval.

    ``claims`` is `elm.verdicts.claims`. Each method and scaling in it gets a panel.
    """
    table = claims.set_index(["claim", "dataset"]).loc[claim].rename(TITLES | MANY_SETS)
    order = table.groupby("dataset")["effect"].mean().round(9).nlargest(len(table))
    panels = table.groupby(list(table.filter(["method", "scaling"])), sort=False)
    size, foot = (1.8 + 2.3 * len(panels), 1.4 + 0.24 * len(order)), len(order) + 0.6
    figure = plt.figure(figsize=size, layout="constrained")
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
    for ax, ((*method, scaling), rows) in zip(axes.flat, panels, strict=True):
        intervals(ax, rows.reindex(order.index).loc[:, "effect":], "ELM-kNN")
        mean, low, high, _ = 100 * np.array(interval(rows["effect"], overlap=0))
        ax.fill([low, mean, high, mean], foot + np.array([0, 0.5, 0, -0.5]), "k")
        ax.set_yticks([*range(len(order)), foot], [*order.index, "Mean of all"])
        title = "\n".join([*map(str, method), f"Input {SCALING_TITLES[scaling]}"])
        ax.set_title(title, parse_math=False)
        ax.set(ylim=(foot + 0.9, -0.7), xlabel=f"Effect for {claim} (points)")
    return figure


def scatter_classes(ax: Axes, X: np.ndarray, y: np.ndarray) -> None:
    """Plot two features, with a colour and marker for each class."""
    for label, style in zip(np.unique(y), CLASSES, strict=False):
        x1, x2 = X[y == label].T
        ax.scatter(x1, x2, s=24, ec="k", lw=0.4, label=f"class {label}", **style)
    ax.set(xlabel="$x_1$", ylabel="$x_2$")


def plane(X: np.ndarray, steps: int) -> np.ndarray:
    """A grid around the two-column X: ``steps`` squared points, row by row upwards."""
    if X.shape[1] != 2:
        raise ValueError(f"Only 2 features can be drawn as a plane, not {X.shape[1]}.")
    axes = np.linspace(X.min(axis=0) - 0.5, X.max(axis=0) + 0.5, steps).T
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def decision_regions(ax: Axes, predict: Any, X: np.ndarray, y: np.ndarray) -> None:
    """Shade the plane by which of two classes ``predict`` gives, under the data."""
    grid = plane(X, steps=200)
    x1, x2, second = np.reshape([*grid.T, predict(grid) == y.max()], (3, 200, 200))
    colours = [style["color"] for style in CLASSES[:2]]
    ax.contourf(x1, x2, second, [-0.5, 0.5, 1.5], colors=colours, alpha=0.25)
    scatter_classes(ax, X, y)


def _styles(methods: list[str]) -> dict[str, dict[str, Any]]:
    """Each method's colour, marker and label, which matplotlib must take as text."""
    spare, styles = cycle(OTHERS), {}
    for method in methods:
        name = "ELM-kNN" if method == "elm-knn" else str(method)
        label = " " * name.startswith("_") + name.replace("$", r"\$")
        styles[method] = {**(METHODS.get(name) or next(spare)), "label": label}
    return styles


def _rows(curves: pd.DataFrame, scaling: str, method: str) -> pd.DataFrame:
    chosen = (curves["scaling"] == scaling) & (curves["method"] == method)
    return curves[chosen].set_index("n_hidden").sort_index()
