"""What a verdict rests on besides the content, so that one is reused only while that holds too."""

from patchseal.model.digests import sha256
from patchseal.model.records import Task
from patchseal.model.version import VERSION
from patchseal.runner.interpreter import find_python, packages_digest
from patchseal.workflow.site import Site


def environment_digest(site: Site, task: Task) -> str:
    root = site.workspace.root
    packages = packages_digest(find_python(root, task.folder), root, task.folder)
    return sha256(ascii((VERSION, site.operator, packages)).encode())
