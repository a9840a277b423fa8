"""Where compiled code goes when neither the package's folder nor the home is writable."""

import os
import tempfile

import pytest
from numba.core import caching, config

from nearkin.kernels import jit

pytestmark = pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs POSIX permissions")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    def refuse(self):
        raise PermissionError

    for locator in (caching.InTreeCacheLocator, caching.UserWideCacheLocator):
        monkeypatch.setattr(locator, "ensure_cache_path", refuse)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(jit._Notice, "cached", True)
    return tmp_path / f"nearkin-{os.geteuid()}"


def test_it_goes_to_a_private_temporary_folder(folder):
    assert jit.kernel(lambda x: x + 1)(1) == 2
    assert list(folder.rglob("*.nbc")) and folder.stat().st_mode & 0o777 == 0o700
    assert config.CACHE_DIR == ""


@pytest.mark.parametrize("fault", ["open", "link", "open parent", "another's"])
def test_a_folder_that_others_could_fill_is_not_used(folder, monkeypatch, fault):
    if fault == "link":
        folder.symlink_to(tempfile.mkdtemp())
    elif fault == "another's":
        other = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: other)
    else:
        folder.mkdir()
        (folder if fault == "open" else folder.parent).chmod(0o777)
    assert jit.kernel(lambda x: x + 1)(1) == 2
    assert not list(folder.parent.rglob("*.nbc")) and not jit._Notice.cached
