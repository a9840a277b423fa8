"""``nearkin fit``: its choices, its score and its messages."""

import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from sklearn import metrics

import nearkin
from nearkin.cli.arguments import Kernel
from nearkin.model import folds
from nearkin.model.scores import classification_scores, regression_scores
from nearkin.predict.weights import WEIGHTS

pytestmark = pytest.mark.usefixtures("brief_learning")


@pytest.fixture
def penguins():
    return pl.read_csv("penguins.csv", null_values="NA")


def labelled(labels, repeats=6):
    """A table in which x gives the label away."""
    x = [position + n / 100 for position in range(len(labels)) for n in range(repeats)]
    return pl.DataFrame({"x": x, "y": [label for label in labels for _ in range(repeats)]})


def test_the_report(run):
    result = run("fit penguins.csv --target species -o model")
    for line in [
        "Column             Read as   Importance  Notes",
        "k    Held-out error",
        "Baseline           44.2%, by always guessing the commonest class",
        "true \\ predicted  Adelie  Chinstrap  Gentoo",
    ]:
        assert line in result.stdout.splitlines()
    assert re.search(r"bill_length_mm +number +\d+% #+ +32.1 to 59.6; 2 missing", result.stdout)
    assert re.search(
        r"Settings  k = \d+, (learned )?euclidean distance, \w+ weights", result.stdout
    )
    assert result.stdout in run("info model").stdout
    assert "Saved the model" in result.stderr


def test_regression_and_settings(fit, run):
    report = fit("penguins.csv", "--target body_mass_g --k 9 --metric manhattan --weights distance")
    assert (report["task"], report["rows"], report["skipped_rows"]) == ("regression", 342, 2)
    assert (
        report["settings"].items() >= {"k": 9, "metric": "manhattan", "weights": "distance"}.items()
    )
    assert 250 < report["validation"]["scores"]["rmse"] < 350
    assert report["validation"]["baseline"] == pytest.approx(802, abs=8)
    assert "RMSE" in run("info model").stdout


def test_plain_and_the_kernels(fit):
    assert get_args(Kernel) == tuple(WEIGHTS)
    report = fit("penguins.csv", "--target species --plain --weights rank")
    assert report["settings"].items() >= {"learned_metric": False, "weights": "rank"}.items()
    assert len(report["error_by_k"]) > 5


def test_a_column_that_gives_the_target_away_is_pointed_out(fit, run, penguins):
    assert fit("penguins.csv", "--target species")["giveaways"] == []
    leaky = penguins.with_columns(tag=pl.col("species").str.slice(0, 2))
    assert fit(leaky, "--target species")["giveaways"] == ["tag"]
    assert "'tag' alone gives the target away" in run("info model").stdout


def test_row_order_changes_nothing_in_the_model_but_the_rows_numbers(fit, penguins):
    coarse = penguins.select("species", "island", "sex", "year")  # full of ties
    files = []
    for frame in (coarse, coarse.sample(fraction=1, shuffle=True, seed=1)):
        fit(frame, "-t species")
        blocks = safetensors.numpy.load_file("model")
        files.append({name: a.tobytes() for name, a in blocks.items() if name != "row_numbers"})
    assert files[0] == files[1]


def test_every_format_and_column_order_gives_the_same_model(fit, run, penguins):
    def outcome(data, options=""):
        report = fit(data, f"-t species {options}")
        return report["validation"], run("predict model penguins.csv").stdout

    expected = outcome("penguins.csv")
    penguins.write_parquet("a.parquet")
    penguins.write_ndjson("a.jsonl")
    penguins.write_excel("a.xlsx")
    german = penguins.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    Path("a.txt").write_text("Pinguine für 2009\r\n\r\n" + german, "cp1252", newline="")
    for same in ("a.parquet", "a.jsonl", "a.xlsx", "a.txt", penguins[:, ::-1]):
        assert outcome(same) == expected


def test_a_row_number_in_a_sorted_file_is_left_out(fit):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.normal(size=400), "y": ["a"] * 200 + ["b"] * 200})
    report = fit(frame.with_row_index("n"), "-t y")
    assert report["columns"][0] == {
        "name": "n",
        "kind": "unused",
        "note": "a row number or identifier; kept to name the rows",
    }
    assert report["validation"]["scores"]["accuracy"] < 0.6
    assert fit("train.csv", "-t y --keep n")["validation"]["scores"]["accuracy"] > 0.9


def test_na_is_a_country_among_countries_and_missing_among_sexes(fit, run):
    report = fit(labelled(["DE", "NA", "NO", "ZA", None]), "-t y")
    assert (report["rows"], report["skipped_rows"]) == (24, 6)
    assert "'NA' is read as a code like the others. --missing NA" in run("info model").stdout
    assert nearkin.load("model").predict({"x": [1.0]}).tolist() == ["NA"]
    assert fit("train.csv", "-t y --missing NA")["rows"] == 18

    assert fit("penguins.csv", "-t sex")["rows"] == 333
    assert "skipped 11 rows with no target ('NA'). --not-missing" in run("info model").stdout
    assert fit("penguins.csv", "-t sex --not-missing NA")["target"]["note"] == "3 classes"


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "7"],
        ["1.10", "1.1", "2.50"],
        ["+", "-"],
        ["None", "Some"],
        ["-1", "1"],
        ["TRUE", "FALSE"],
    ],
)
def test_labels_come_back_as_typed(fit, run, labels):
    assert fit(labelled(labels), "-t y")["task"] == "classification"
    out = pl.read_csv(run("predict model train.csv").stdout_bytes, infer_schema=False)
    assert out["prediction"].to_list() == out["y"].to_list() == labelled(labels)["y"].to_list()


def test_letter_case_in_labels(fit):
    frame = labelled(["a", "A", "b"])
    assert fit(frame, "-t y")["target"]["note"] == "2 classes; 'a' is read as 'A'"
    assert fit(frame, "-t y --match-case")["target"]["note"] == "3 classes"


def test_the_task_can_be_overruled(fit):
    assert fit("penguins.csv", "-t year")["task"] == "classification"
    assert fit("penguins.csv", "-t year --task regression")["task"] == "regression"
    assert fit("penguins.csv", "-t body_mass_g --task classification")["task"] == "classification"


def test_groups_keep_copies_of_a_record_out_of_its_score(fit):
    rng = np.random.default_rng(0)
    people = pl.DataFrame({"x": rng.normal(size=150), "y": rng.choice(["a", "b"], 150)})
    visits = pl.concat([people.with_row_index("person")] * 6)
    loose, grouped = fit(visits, "-t y --drop person"), fit(visits, "-t y --group person")
    assert loose["repeated_rows"] == 750
    assert loose["validation"]["scores"]["accuracy"] > 0.9
    scores = grouped["validation"]["scores"]
    assert scores["accuracy"] < 0.62
    assert scores["standard_error"] == pytest.approx(np.sqrt(0.25 / 150), rel=0.1)
    assert grouped["columns"][0]["kind"] == "unused"


@pytest.mark.parametrize("groups", [None, np.arange(1000) % 37])
@pytest.mark.parametrize("limit", [100, 400, 1000])
def test_no_fold_trains_on_what_it_scores(monkeypatch, groups, limit):
    monkeypatch.setattr(folds, "SAMPLE_ROWS", limit)
    monkeypatch.setattr(folds, "_ENOUGH_ROWS", limit)
    classes = np.arange(1000) // 900
    made = folds.make_folds(1000, classes, groups)
    scored = np.concatenate([fold.test for fold in made])
    assert len(set(scored)) == len(scored) == pytest.approx(limit, abs=5)
    for train, test in made:
        unit = np.arange(1000) if groups is None else groups
        assert not set(unit[train]) & set(unit[test])
        assert groups is not None or classes[test].mean() == pytest.approx(0.1)


def test_a_sampled_score_says_so(run, monkeypatch):
    monkeypatch.setattr(folds, "SAMPLE_ROWS", 50)
    out = run("fit penguins.csv -t species").stdout
    assert "Scored on a sample of 50 held-out rows" in out
    assert "Rows      344" in out


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(0, 3, (2, 200))
    scores = classification_scores(truth, predicted, "abc")
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    ours = [
        [each[key] for each in scores["classes"]] for key in ("precision", "recall", "f1", "rows")
    ]
    np.testing.assert_allclose(ours, metrics.precision_recall_fscore_support(truth, predicted))
    assert [n for *_, n in scores["confusion"]] == metrics.confusion_matrix(
        truth, predicted
    ).ravel().tolist()
    scores = regression_scores(truth, predicted)
    theirs = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    np.testing.assert_allclose(
        [scores[key] for key in ("rmse", "mae", "r2")], [f(truth, predicted) for f in theirs]
    )


@pytest.mark.parametrize(
    "text", ["x,y\n1.5,a\n2,b\n", "x,y\n1.5,3.5\n2,4\n7,1\n", "x,y\n1.5,3\n2,3\n7,4\n"]
)
def test_tiny_tables(run, text):
    assert "Cross-validated" in run("fit - -t y", input=text).stdout


def test_markup_and_control_codes_in_names_stay_text(run):
    labelled(["[bold]a", "\x1b[2Jb"]).rename({"x": "[/x]:smile:"}).write_csv("a.csv")
    out = run("fit a.csv -t y").stdout
    assert all(text in out for text in ("[/x]:smile:", "[bold]a", "\\x1b[2Jb"))


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("penguins.csv -t speceis", 1, "no column 'speceis'. Did you mean 'species'?"),
        ("penguins.csv -t 9", 1, "The columns are 'species', 'island'"),
        ("penguins.csv -t species --k 300", 1, "leaves only 275 rows"),
        ("penguins.csv -t species --task regression", 1, "No cell of column 'species' is a number"),
        ("penguins.csv -t species --group species", 1, "both the target and the group"),
        ("penguins.csv -t species --drop species", 1, "is the target"),
        ("new_penguins.csv -t tag", 1, "neither classes nor numbers. Pass --task classification"),
        ("penguins.csv -t species --type year", 2, "COL=TYPE"),
        ("penguins.csv -t species -o ./penguins.csv", 2, "same file as the input"),
        ("penguins.csv -t species -o new_penguins.csv", 2, "is not a model"),
        ("penguins.csv -t species -o no/model", 4, "no: No such folder"),
        ("absent.csv -t species", 4, "absent.csv: No such file"),
    ],
)
def test_mistakes_get_a_message_and_lose_nothing(run, folder, line, code, message):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    result = run(f"fit {line}", code=code)
    assert message in result.stderr
    assert not result.stdout
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_target_too_large_to_score_is_refused(run):
    assert "beyond" in run("fit - -t y", code=1, input="x,y\n1.5,1e308\n2,-1e308\n3,1\n").stderr


def test_an_ambiguous_cell_names_the_flag(run):
    result = run("fit - -t y", code=1, input='x,y\n"1,234",a\n950,b\n')
    assert "'1,234' can be read in two ways. Pass --decimal '.' if" in result.stderr


def test_commands_import_only_what_they_need():
    script = """
import sys
from nearkin.cli.app import app
def run(line, *unwanted):
    app(line.split(), standalone_mode=False)
    assert not set(unwanted) & set(sys.modules), line
run("fit --help", "numpy", "polars", "numba")
run("fit penguins.csv -t species -o model")
run("predict model new_penguins.csv")
run("evaluate model penguins.csv")
run("info model", "sklearn", "pandas", "pyarrow")
run("audit penguins.csv -t species", "sklearn", "matplotlib", "jinja2")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_evenly_numbered_classes_are_told_from_counts(rng, fit):
    counts = np.r_[np.arange(26), rng.binomial(25, 0.5, 234)]
    frame = pl.DataFrame({"x": rng.random(260), "code": np.arange(260) % 26, "count": counts})
    assert fit(frame, "-t code --plain -k 3")["task"] == "classification"
    assert fit(frame, "-t count --plain -k 3")["task"] == "regression"


def test_without_a_target_the_columns_are_listed(run):
    assert "The columns are 'species', 'island'" in run("fit penguins.csv", code=2).stderr


def test_likely_misspellings_are_named(rng, run):
    table = {
        "product": ["Motor"] * 30 + ["Travel"] * 28 + ["Motr", "Travell"],
        "country": ["Iran"] * 29 + ["Class AB"] * 29 + ["Iraq", "Class A"],
        "form": ["trial"] * 30 + ["trail"] * 30,
        "outcome": rng.permutation(["Paid"] * 30 + ["Review"] * 29 + ["Piad"]),
    }
    pl.DataFrame(table).write_csv("claims.csv")
    said = run("fit claims.csv -t outcome -k 3 --plain").stderr
    assert re.findall(r"'(\w+)' may be '(\w+)'", said) == [
        ("Piad", "Paid"),
        ("Motr", "Motor"),
        ("Travell", "Travel"),
    ]
    assert said.count(" may be ") == 3


def test_info_describes_the_table_inside_an_auto_model(run, rng):
    model = nearkin.AutoRegressor(learn_metric=False).fit(rng.random((20, 2)), rng.random(20))
    nearkin.save(model.model_, "model")
    assert "regression" in run("info model").stdout
