"""An explanation's numbers as one self-contained page."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


@dataclass(frozen=True)
class Explanation:
    """The result of `explain`. `data` is plain JSON data, described in docs/reference/python.md."""

    data: dict[str, Any] = field(repr=False)

    @property
    def html(self) -> str:
        """A whole page that shows `data` and loads nothing else."""
        environment = Environment(
            loader=PackageLoader("spacy_reliable_ner", "explanation"),
            autoescape=True,
            undefined=StrictUndefined,
        )
        return environment.get_template("page.html.jinja").render(data=self.data)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles, ids and script apart from the notebook and other pages.
        return (
            '<iframe title="Explanation of entities" sandbox="allow-scripts" '
            'style="width: 100%; height: 780px; border: 0" '
            f'srcdoc="{escape(self.html)}"></iframe>'
        )
