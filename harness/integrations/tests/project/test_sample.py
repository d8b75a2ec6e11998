"""A user's tests. They expect libplugin.so in the current folder."""

import _ctypes
import ctypes
import os

import pytest

pytestmark = pytest.mark.dlshake(library="libplugin.so", shake="defer", time="60s")


@pytest.fixture
def plugin():
    assert "DLSHAKE_TRIAL" in os.environ, "the fixture ran in the outer process"
    library = ctypes.CDLL("./libplugin.so")
    library.plugin_name.restype = ctypes.c_void_p
    return library


@pytest.mark.dlshake(env={"WANTED": "sample"})
@pytest.mark.parametrize("odd_id", ["a b/c"])
def test_healthy(plugin, odd_id):
    name = ctypes.string_at(plugin.plugin_name())
    _ctypes.dlclose(plugin._handle)
    assert name.decode() == os.environ["WANTED"]


@pytest.mark.dlshake(first=True)
def test_buggy(plugin):
    name = plugin.plugin_name()
    _ctypes.dlclose(plugin._handle)
    assert ctypes.string_at(name) == b"sample"


class TestOutcomes:
    def test_skips_itself(self):
        pytest.skip("nothing to test")

    @pytest.mark.skipif("os.name == 'posix'")
    def test_skipped_by_marker(self):
        raise AssertionError

    @pytest.mark.xfail(strict=True)
    def test_known_to_fail(self):
        raise AssertionError
