"""Fills the templates of the pages, in which users' text stays text."""

import base64
from pathlib import Path
from typing import Any

import jinja2

HERE = Path(__file__).parent


def filled(template: str, **values: Any) -> str:
    """A page from one of the templates in this folder."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE), autoescape=True)
    environment.filters["data_url"] = _data_url
    environment.policies["json.dumps_kwargs"] = {"default": vars, "separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(style=(HERE / "page.css").read_text("utf-8"), **values)


def _data_url(content: str | bytes, kind: str = "application/octet-stream") -> str:
    """An address that holds the file itself, so that a link to it works wherever the page is sent."""
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{kind};base64,{encoded.decode()}"
