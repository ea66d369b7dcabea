"""The parts of CuPy that its adapter meets, in the order that CuPy's import makes them."""

import ctypes
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import Mock

from checked import upload


class PooledMemory:
    size = 1024


class MemoryPool:
    def malloc(self, size):
        if size < 0:
            raise OverflowError("negative")
        return SimpleNamespace(ptr=upload(*[0] * 1024), mem=PooledMemory(), asked=size)


cuda = sys.modules["cupy.cuda"] = ModuleType("cupy.cuda")
cuda.MemoryPool = MemoryPool
cuda.memory = SimpleNamespace(PooledMemory=PooledMemory)
cuda.using_allocator = cuda.get_current_stream = Mock(return_value=SimpleNamespace(ptr=0))
cuda.compiler = sys.modules["cupy.cuda.compiler"] = ModuleType("cupy.cuda.compiler")
cuda.compiler._compile_with_cache_cuda = lambda source, options: (source, options)
ctypes.PyDLL(str(Path(__file__).with_name("extension.so"))).PyInit_extension()
pool = _default_memory_pool = cuda.MemoryPool()
