"""`digest`: the tree digest, freshly hashed."""

from patchseal.model.results import TreeDigest
from patchseal.session.site import Folder, open_site
from patchseal.tree.scan import scan


def digest(*, cwd: Folder = None) -> TreeDigest:
    """The tree digest under the open task's ignore rules or, with no task, under those on disk."""
    with open_site(cwd) as site:
        if opened := site.latest_task():
            content = site.content(opened.record, cached=False, with_oids=False)
        else:
            content = scan(site.workspace, None, with_oids=False)
        return TreeDigest(content.digest, len(content.entries))
