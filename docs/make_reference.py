"""Write reference.md from the docstrings. Run it after changing one: the tests compare the two."""

import inspect
import re
import textwrap
from pathlib import Path

import nearkin
from nearkin import plots
from nearkin.analysis.auditing import Audit
from nearkin.analysis.bayes import BayesError
from nearkin.model.confidence import Decisions
from nearkin.model.explanation import Explanation
from nearkin.search.report import SearchReport

INTRODUCTION = """\
# API reference

Classes and functions are imported from `nearkin`. This page is written from the docstrings by
`docs/make_reference.py`, so `help()` says the same. A parameter, attribute or method that several
classes share is described where it first appears. scikit-learn's `get_params`, `set_params`,
`score`, `fit_transform` and `set_output` work as usual.
"""
GROUPS = {
    "k nearest rows": "KNeighborsClassifier KNeighborsRegressor NearestNeighbors",
    "Rows within a radius": "RadiusNeighborsClassifier RadiusNeighborsRegressor",
    "Graphs": (
        "KNeighborsTransformer RadiusNeighborsTransformer kneighbors_graph radius_neighbors_graph"
    ),
    "Tuning": "AutoClassifier AutoRegressor KNeighborsClassifierCV KNeighborsRegressorCV",
    "Encoders": "TableEncoder TextEncoder ImageEncoder PretrainedEncoder",
    "Data sets": "bayes_error audit edit condense EditedNeighbors CondensedNeighbors",
    "Files": "save load changing fit_to_file",
}
RESULTS = Decisions, Explanation, SearchReport, BayesError, Audit
TABLED, OUTCOMES = ("Parameters", "Attributes"), ("Returns", "Yields", "Raises", "Warns")


def prose(text):
    return " ".join(text.replace("``", "`").split())


def signature(name, subject):
    """Without annotations, in lines that fit a page."""
    parameters = inspect.signature(subject).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    text = f"{name}{inspect.Signature(bare)}".replace(str(tuple(range(1, 31))), "range(1, 31)")
    return textwrap.fill(text, 92, subsequent_indent="    ")


def entries(body):
    """Each entry of a numpydoc section, its label, and its type and meaning."""
    for entry in re.split(r"\n(?=\S)", body.split("\n\n")[0].strip()):
        head, _, text = entry.partition("\n")
        label, _, kind = head.partition(" : ")
        yield entry, label, prose(". ".join(filter(None, [kind, text])))


class Page:
    def __init__(self):
        self.parts, self.homes = [], {}

    def home_of(self, thing, name):
        """The name under which a thing was first described. With none, that is now `name`."""
        home = self.homes.get(thing)
        self.homes.setdefault(thing, name)
        return home

    def describe(self, name, subject):
        summary, *sections = re.split(r"\n(\w[\w ]*)\n-{3,}\n", inspect.getdoc(subject))
        self.parts += map(prose, summary.strip().split("\n\n"))
        for title, body in zip(sections[::2], sections[1::2], strict=True):
            if title in TABLED:
                self.tabulate(name, title, body)
            elif title in OUTCOMES and body.strip() != "self":
                told = (f"`{label}`{': ' * bool(text)}{text}" for _, label, text in entries(body))
                self.parts.append(f"**{title}** {' '.join(told)}")

    def tabulate(self, name, title, body):
        lines, shared = [], {}
        for entry, label, text in entries(body):
            if "." not in name and (home := self.home_of(entry, name)):
                shared.setdefault(home, []).append(label)
            else:
                lines.append(f"| `{label}` | {text.replace('|', '&#124;')} |")
        if lines:
            self.parts.append("\n".join([f"| {title} | |", "|---|---|", *lines]))
        self.refer(title, shared)

    def refer(self, title, shared):
        for home, labels in shared.items():
            listed = ", ".join(f"`{label}`" for label in labels)
            self.parts.append(f"{title} as for [{home}](#{home.lower()}): {listed}.")

    def add(self, name, subject, called=True):
        self.parts.append(f"### {name}")
        self.parts += [f"```text\n{signature(name, subject)}\n```"] * called
        self.describe(name, subject)
        own, shared = [], {}
        for label, method in inspect.getmembers(subject, inspect.isfunction):
            method = inspect.unwrap(method)
            if label[0] != "_" and method.__module__.startswith("nearkin"):
                home = self.home_of(method, name)
                shared.setdefault(home, []).append(label) if home else own.append((label, method))
        self.refer("Methods", shared)
        for label, method in sorted(own, key=lambda pair: pair[0] != "fit"):
            self.parts.append(f"#### `{prose(signature(label, method))}`")
            self.describe(f"{name}.{label}", method)


def reference():
    page, index = Page(), ["| Job | Names |", "|---|---|"]
    for title, names in GROUPS.items():
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in names.split())
        index.append(f"| {title} | {links} |")
        page.parts.append(f"## {title}")
        for name in names.split():
            page.add(name, getattr(nearkin, name))
    page.parts.append("## Plots")
    for name in plots.__all__:
        page.add(f"plots.{name}", getattr(plots, name))
    page.parts.append("## Results")
    for kind in RESULTS:
        page.add(kind.__name__, kind, called=False)
    index.append("| Others | [Plots](#plots), and the [results](#results) of some calls |")
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(index), *page.parts]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
