"""The site: `sphinx-build -W docs site`. Its reference comes from the docstrings and options."""

import farm

project, release = "FARM", farm.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "sphinx_click"]
html_theme, html_show_copyright, html_copy_source = "furo", False, False
myst_heading_anchors = 3
default_role, smartquotes = "code", False  # which would turn an option's two hyphens into a dash
autodoc_default_options = dict.fromkeys(["members", "inherited-members", "undoc-members"], True)
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types as a user meets them
autodoc_inherit_docstrings = numpydoc_show_class_members = False

# The methods that are for users. A class's others serve the rest of FARM, and may change.
METHODS = """
    fit transform predict predict_proba predict_score predict_survival prognosis explain score
    rules_for save load to_frame to_mlxtend head closed maximal measure findings filter sort prune
    firing covers summary fold_scores comparisons gains predictions confusion roc calibration picks
    scores test ranks verdict stages profile typical agreement
"""


def skip_member(app, what, name, member, skip, options):
    return skip or (what != "module" and name not in METHODS.split())


def with_title(app, page, source):
    """A page that FARM wrote starts at the second level, to go inside a paper."""
    if source[0].startswith("## "):
        source[0] = source[0][1:]


def setup(app):
    app.connect("source-read", with_title)
    app.connect("autodoc-skip-member", skip_member)
