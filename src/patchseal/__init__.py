"""patchseal gathers its own evidence about a patch, and ships only the bytes a person approved.

The commands that judge, approve and ship are also functions here. Each returns a frozen result, and
raises `InputError` where the command would exit 2:

    import patchseal

    patchseal.start("fix", cwd="billing")
    ...
    print(patchseal.check(cwd="billing").reasons)

`cwd` is the folder to work from, and `progress` is called with a line of text at each stage. Besides its own
errors, any function may raise those of the machine and the settings, such as `no-repository`, `disk-full`,
`invalid-config` and `ledger-unavailable`.
"""

# Hooks import this package at every tool call, so it loads nothing until a name is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from patchseal.verbs.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        import importlib

        api = importlib.import_module("patchseal.verbs.api") if name == "__all__" or name[0] != "_" else None
        if api and (name == "__all__" or name in api.__all__):
            return getattr(api, name)
        raise AttributeError(f"module 'patchseal' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__getattr__("__all__"))
