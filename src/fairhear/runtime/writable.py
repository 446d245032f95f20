"""Where caches go when the installation and the home folder are read-only, as in a container."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

from platformdirs import user_cache_path


def is_writable(folder: Path) -> bool:
    """Or can be made. Found by trying, because permissions tell nothing about root or a mount."""
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError:
        return False
    # Without a home, `~` stays as it is.
    return folder.is_absolute()


@cache
def temporary_caches() -> Path:
    """This account's own folder among the temporary files, the same from one run to the next."""
    if sys.platform != "win32":
        folder = Path(tempfile.gettempdir(), f"fairhear-{os.getuid()}")
        if not os.path.lexists(folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        # Numba runs what it finds there, and anyone could have taken the name first.
        status = folder.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077 and is_writable(folder):
            return folder
    folder = Path(tempfile.mkdtemp(prefix="fairhear-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def redirect_library_caches(package: Path) -> None:
    """With no place for its cache, Numba fails at import and Matplotlib warns on every run."""
    chosen = [Path(name).absolute() for name in [os.environ.get("NUMBA_CACHE_DIR")] if name]
    has_home = is_writable(user_cache_path("numba"))
    numba_is_served = has_home or any(map(is_writable, (*chosen, package / "__pycache__")))
    try:
        if not has_home and not os.environ.get("MPLCONFIGDIR"):
            os.environ["MPLCONFIGDIR"] = str(temporary_caches() / "matplotlib")
        if not numba_is_served:
            os.environ["NUMBA_CACHE_DIR"] = str(temporary_caches() / "numba")
            if "numba" in sys.modules:
                import_module("numba.core.config").reload_config()
    except OSError:
        if not numba_is_served:
            # Nothing at all can be written, and Numba has no setting to compile without a cache.
            import_module("numba.core.dispatcher").Dispatcher.enable_caching = lambda _: None
