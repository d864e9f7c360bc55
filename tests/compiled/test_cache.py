import os
import shutil
from pathlib import Path

from support import python

import speciate

CALLER = """
from speciate.callee import number
from speciate.compiled.kernel import kernel
@kernel
def twice():
    return 2 * number()
"""
CALLEE = """
from speciate.compiled.kernel import kernel
@kernel
def number():
    return {}
"""
CALL = "from speciate.caller import twice; print(twice())"


def test_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "speciate"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(speciate.__file__).parent, package, ignore=ignore)
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(1))
    first, second = python(CALL, cwd=tmp_path), python(CALL, cwd=tmp_path)
    assert first.stdout == second.stdout == "2\n"
    assert "compiling" in first.stderr
    assert not second.stderr
    (package / "callee.py").write_text(CALLEE.format(21))
    assert python(CALL, cwd=tmp_path).stdout == "42\n"


def test_kernels_work_without_a_writable_folder(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "below"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    code = "import speciate; print(speciate.Stream(1, 1).below(1))"
    assert python(code, env=os.environ | nowhere).stdout == "0\n"


def test_importing_the_package_loads_no_heavy_library():
    code = "import speciate, sys; print({'numba', 'numpy', 'sklearn'} & set(sys.modules))"
    assert python(code).stdout == "set()\n"
