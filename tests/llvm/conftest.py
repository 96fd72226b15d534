import pytest

pytest.importorskip("llvmlite", reason="needs the llvm extra")
