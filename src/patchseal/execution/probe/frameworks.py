"""What Django must be told before a project's modules can be imported outside its tests."""

from __future__ import annotations

import binascii
import contextlib
import importlib
import pickle
import sys


def django_settings() -> str:
    """Those of this process as text, less its databases. Empty where Django is not set up."""
    settings = getattr(sys.modules.get("django.conf"), "settings", None)
    if settings is None or not settings.configured:
        return ""
    found = {}
    for name in dir(settings._wrapped):
        if name.isupper() and name != "DATABASES" and settings.is_overridden(name):
            with contextlib.suppress(Exception):
                found[name] = pickle.dumps(getattr(settings._wrapped, name))
    return binascii.b2a_base64(pickle.dumps(found), newline=False).decode()


def preload_django() -> None:
    """Before the two sides part, so that they pay for it once."""
    with contextlib.suppress(ImportError):
        for module in ("django.db.models", "django.urls"):
            importlib.import_module(module)


def set_up_django(text: str) -> None:
    values = {}
    for name, data in pickle.loads(binascii.a2b_base64(text)).items():
        with contextlib.suppress(Exception):
            values[name] = pickle.loads(data)
    importlib.import_module("django.conf").settings.configure(**values)
    importlib.import_module("django").setup()
