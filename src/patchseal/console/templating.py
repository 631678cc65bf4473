"""The templates. Whatever one prints is escaped, and its unseen characters are spelled out."""

import functools
import shlex
import time
from typing import Any

import jinja2
from markupsafe import Markup

from patchseal.console import markup, wording
from patchseal.console.highlight import marked_pair
from patchseal.model.text import counted, visible
from patchseal.render import experiments, phrases


def rendered(name: str, **values: Any) -> str:
    now = time.strftime("%H:%M:%S UTC", time.gmtime())
    return _templates().get_template(name).render(now=now, **values)


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("patchseal.console"),
        autoescape=True,
        finalize=_spelled,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "text": markup.text,
        "lines": markup.lines,
        "prose": markup.prose,
        "command": shlex.join,
        "counted": counted,
        "thousands": "{:,}".format,
    }
    templates.globals |= {
        "wording": wording,
        "phrases": phrases,
        "experiments": experiments,
        "marked_pair": marked_pair,
    }
    templates.globals |= {"user": None, "styles": None}
    return templates


def _spelled(value: object) -> object:
    return visible(value, keep="\t") if isinstance(value, str) and not isinstance(value, Markup) else value
