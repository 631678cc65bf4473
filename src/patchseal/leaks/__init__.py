"""Finding sealed content in other bytes, however it was escaped, cut or encoded."""

import resource

if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
    from patchseal.leaks.capped import load_numpy

    load_numpy()
