"""Fits `check` to the frameworks. adapters.c embeds this, and calls `run` as they are imported."""

from __future__ import annotations

import functools
import hashlib
import importlib.machinery
import inspect
import mmap
import os
import sys
from pathlib import Path
from typing import Any, Callable

LINE_INFO = "xla_gpu_generate_line_info"
EXTENSIONS = "torch.utils.cpp_extension"


def loaded(module: str, name: str) -> Any:
    """What a module that may be half imported has defined so far, or None."""
    return getattr(sys.modules.get(module), "__dict__", {}).get(name)


def mentions(library: Path, text: str) -> bool:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return data.find(text.encode()) >= 0


def with_lines(options: Any) -> list[str]:
    """A cubin with lines also carries its PTX."""
    has_lines = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"} & set(options)
    return [*options] if has_lines else [*options, "-lineinfo"]


class AfterImport:
    """A finder that calls back once one module has been imported."""

    def __init__(self, name: str, call: Callable[[], None]) -> None:
        self.name, self.call = name, call

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec: Any = name == self.name and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return None
        execute = spec.loader.exec_module

        def execute_and_call(module: Any) -> None:
            execute(module)
            self.call()

        setattr(spec.loader, "exec_module", execute_and_call)
        return spec


class Adapters:
    def __init__(
        self,
        guard: int,
        follow_pools: Callable[[type, Any], Any],
        keep_source: Callable[[str, str], object],
        note_gap: Callable[[str], object],
        can_guard: Callable[[int], bool],
    ) -> None:
        self.guard, self.can_guard = guard, can_guard
        self.follow_pools, self.keep_source, self.note_gap = follow_pools, keep_source, note_gap
        # Each is run once the named thing exists.
        self.waiting = {
            ("cupy.cuda", "using_allocator"): self.follow_cupy_pools,
            ("cupy.cuda.compiler", "_compile_with_cache_cuda"): self.keep_cupy_ptx,
            ("jax._src.compiler", "get_compile_options"): self.keep_jax_ptx,
            ("torch", "__name__"): self.await_extensions,
            (EXTENSIONS, "_jit_compile"): self.give_extensions_lines,
        }

    def run(self) -> None:
        for key in [key for key in self.waiting if loaded(*key)]:
            try:
                self.waiting.pop(key)(sys.modules[key[0]])
            except Exception as error:  # A new version must run unchecked, rather than not at all.
                self.note_gap(f"the adapter for {key[0]} does not fit this version: {error!r}")

    def follow_cupy_pools(self, cuda: Any) -> None:
        """CuPy then makes its default pool from this class, as a program does its own pools."""
        if loaded("cupy", "_default_memory_pool") or not cuda.memory.PooledMemory.__dictoffset__:
            self.note_gap("CuPy's pool cannot be followed, so only whole allocations are checked")
            return
        followed = self.follow_pools(cuda.MemoryPool, cuda)

        def wants_guard(pool: Any, size: int) -> bool:
            cuda.runtime.setDevice(cuda.runtime.getDevice())  # It makes the context current.
            return pool is loaded("cupy", "_default_memory_pool") and self.can_guard(size)

        def guarded(pool: Any, size: int) -> Any:
            if size > 0 and not cuda.get_current_stream().ptr and wants_guard(pool, size):
                return cuda.MemoryPointer(cuda.Memory(size), 0)
            return followed(pool, size)

        malloc = guarded if self.guard else followed
        members = {"malloc": malloc, "__module__": cuda.MemoryPool.__module__}
        cuda.MemoryPool = type("MemoryPool", (cuda.MemoryPool,), members)

    def keep_cupy_ptx(self, compiler: Any) -> None:
        """Options are part of the key of CuPy's cache, so no bare run's cubin is used or lost."""
        original = compiler._compile_with_cache_cuda

        @functools.wraps(original)
        def compile_with_lines(source: str, options: Any, *more: Any, **named: Any) -> Any:
            data = source.encode(errors="replace")
            file = f"/<cupy>/{hashlib.sha256(data).hexdigest()[:8]}.cu"
            self.keep_source(file, data.decode().replace("\0", ""))
            options = tuple(with_lines(options))
            return original(f'#line 1 "{file}"\n{source}', options, *more, **named)

        compiler._compile_with_cache_cuda = compile_with_lines

    def keep_jax_ptx(self, compiler: Any) -> None:
        """XLA refuses an option that it does not know."""
        original = compiler.get_compile_options

        @functools.lru_cache(maxsize=None)
        def has_option() -> bool:
            plugins = [
                name for name in list(sys.modules) if name.startswith("jax_plugins.xla_cuda")
            ]
            folders = {Path(loaded(name, "__file__")).parent for name in plugins}
            return any(mentions(file, LINE_INFO) for at in folders for file in at.glob("*.so"))

        @functools.wraps(original)
        def options_with_lines(*arguments: Any, **named: Any) -> Any:
            options = original(*arguments, **named)
            overrides = dict(getattr(options, "env_option_overrides", {LINE_INFO: False}))
            if LINE_INFO not in overrides and has_option():
                options.env_option_overrides = [*overrides.items(), (LINE_INFO, True)]
            return options

        compiler.get_compile_options = options_with_lines
        self.note_gap("JAX's arrays share one allocation, and only that whole is checked")

    def await_extensions(self, torch: Any) -> None:
        sys.meta_path.insert(0, AfterImport(EXTENSIONS, self.run))

    def give_extensions_lines(self, extensions: Any) -> None:
        """They are built in a folder of their own, so that a bare run finds its build as it was."""
        original = extensions._jit_compile
        signature = inspect.signature(original)
        needed = {"sources", "extra_cuda_cflags", "build_directory", "is_standalone"}
        if not needed <= set(signature.parameters):
            raise TypeError(f"_jit_compile takes {signature}")

        @functools.wraps(original)
        def compile_with_lines(*arguments: Any, **named: Any) -> Any:
            call = signature.bind(*arguments, **named)
            given = call.arguments
            options = list(given["extra_cuda_cflags"] or [])
            folder = Path(given["build_directory"])
            has_kernels = any(str(source).endswith(".cu") for source in given["sources"])
            needs_lines = has_kernels and with_lines(options) != options
            if needs_lines and not given["is_standalone"] and os.access(folder, os.W_OK):
                (folder / "faultline").mkdir(exist_ok=True)
                given["build_directory"] = str(folder / "faultline")
                given["extra_cuda_cflags"] = with_lines(options)
            return original(*call.args, **call.kwargs)

        extensions._jit_compile = compile_with_lines
