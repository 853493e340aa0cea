"""The chapters on the ridge stay true when a student edits them or reruns a cell."""

import re

import nbformat
import pytest
from students import marked, run_edited, shown

from elm import ELMClassifier, load_dataset, plots
from elm._paths import ROOT
from elm.experiments import make_task, run_splits
from elm_book.notebook import load_result, percent


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """One edit to the digits and one to the toy, whose panels describe themselves."""
    edits = [
        ('"textbook ELM": 0,', '"textbook ELM": 0.5,'),
        ('scaling="none"', 'scaling="unit"'),
        ("ax.label_outer()", "print(ax.get_title(), ax.get_ylim()[1])"),
    ]
    small = {"repeats": 1, "n_examples": 60, "widths": [10], "n_jobs": 1}
    folder = tmp_path_factory.mktemp("ridge")
    return run_edited("ridge", folder, edits, until="repaired", **small)


def test_a_peak_that_an_edit_removed_is_not_claimed(edited):
    assert "highest at $L = 10$" in shown(edited)["peak-text"]
    worst = "The textbook ELM is at its worst where nodes equal examples."
    assert worst in marked(edited)
    assert "The ridge ELM has no peak there." not in marked(edited)


def test_the_toys_picture_and_its_title_are_scaled_together(edited):
    def error(split):
        model = ELMClassifier(100, alpha=0, random_state=split.seed)
        model.fit(split.X_train, split.y_train)
        return [{"error": 1 - model.score(split.X_test, split.y_test)}]

    scaled = run_splits(make_task("toy"), error, ["unit"], progress=False)["error"]
    panel = re.match(r"textbook ELM: (\S+) .* (\S+)\n", shown(edited)["cell-27"])
    assert panel[1] == percent(scaled.mean(), 0)
    assert float(panel[2]) < 2  # unscaled, the points reach 15


def test_the_leave_one_out_figure_is_the_same_after_run_all(tmp_path):
    cells = nbformat.read(ROOT / "notebooks" / "more_ridge.ipynb", 4).cells
    again = [c.source for c in cells if c.id in ("leave-one-out", "path-figure")]
    edits = [(cells[-1].source, "\n".join(again))]
    notebook = run_edited("more_ridge", tmp_path, edits, n_examples=40)
    first, second = (
        cell.outputs[0].data["image/png"]
        for cell in notebook.cells
        if cell.id in ("path-figure", "record")
    )
    assert first == second


def test_more_images_help_more_than_the_map_which_gains_less_with_them():
    """As `fullscale` says of the stored tables."""
    full = load_result("full_knn").set_index("method")
    few = load_result("figures").query(
        "dataset == 'mnist' and protocol != 'paper' and scaling == 'unit'"
    )
    few = few.set_index(["method", "n_hidden"]).xs(1000, level="n_hidden")
    from_images = full.loc["kNN", "accuracy"] - few.loc["knn", "accuracy"]
    assert full["gain"].max() < few.loc["elm-knn", "gain"] < from_images / 3


def test_a_table_of_more_features_cannot_be_drawn_as_a_plane():
    with pytest.raises(ValueError, match="Only 2 features .* not 7"):
        plots.plane(load_dataset("seeds").X, steps=200)
