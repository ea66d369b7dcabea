"""An installed faultline, moved to another directory, and programs built on it."""

import os
import shlex
import tempfile
from pathlib import Path

import khronos
from harness import ROOT, SANITIZER, Case, install

SOURCES = ROOT / "tests" / "library"
CUDA_INCLUDE = os.environ.get("FL_CUDA_INCLUDE")
VULKAN_INCLUDE = khronos.CONDA / "include"


class InstalledCase(Case):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="faultline-library-")
        cls.addClassCleanup(directory.cleanup)
        cls.directory = Path(directory.name)
        cls.prefix = install(cls.directory / "prefix")
        cls.examples = cls.prefix / "share" / "doc" / "faultline" / "examples"

    @classmethod
    def flags(cls):
        env = {"PKG_CONFIG_PATH": str(cls.prefix / "lib" / "pkgconfig")}
        found = khronos.must("pkg-config", "--cflags", "--libs", "faultline", env=env)
        return [*shlex.split(found), "-Xlinker", "-rpath", "-Xlinker", cls.prefix / "lib"]

    @classmethod
    def build(cls, name, *command):
        """Compiles and links with what pkg-config gives."""
        first = ["-Xlinker", "--no-as-needed", "-Xlinker", SANITIZER] if SANITIZER else []
        khronos.must(
            command[0],
            *first,
            *command[1:],
            "-o",
            cls.directory / name,
            *cls.flags(),
            cwd=cls.directory,
        )
        return cls.directory / name

    @classmethod
    def build_vulkan_example(cls, name, *options, source=None):
        library = cls.examples / "library"
        helpers = cls.examples / "vulkan"
        khronos.compile_glsl(
            library / "ramp.comp",
            library / "ramp_comp.h",
            *("-g", "--target-env", "vulkan1.2", "--vn", "ramp_comp"),
        )
        sources = [source or library / "vulkan_example.c", helpers / "gpu.c"]
        include = [f"-I{helpers}", f"-I{VULKAN_INCLUDE}"]
        return cls.build(name, "cc", "-g", *options, *include, *sources, "-l:libvulkan.so.1")

    def only_file(self, directory):
        (path,) = directory.iterdir()
        self.assertTrue(path.is_file())
        return path
