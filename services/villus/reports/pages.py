"""Renders the reports: each is one HTML file with no script and nothing to fetch."""

import base64
from functools import cache

import jinja2

from villus.core.messages import ranked
from villus.reports.numbers import percent, probability


def render(template: str, **values: object) -> bytes:
    return _templates().get_template(template).render(values).encode()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("villus.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        jpeg=lambda content: _data_url("image/jpeg", content),
        svg=lambda content: _data_url("image/svg+xml", content),
        rgb=lambda colour: "rgb({},{},{})".format(*colour),
        percent=percent,
        probability=probability,
        ranked=ranked,
    )
    return templates


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
