"""The project's own CMake build, for arm64 macOS, with zig as the compiler and linker.

zig brings Apple's C library and its headers. Text stubs stand for the other libraries: each
lists only what the real one is known to export, so any other symbol fails the link.
"""

import os
import re
import shlex
import shutil
import struct
from pathlib import Path

from harness import BUILD, ON_A_MAC, ROOT, Case, main, run
from khronos import DEPS

ZIG = shutil.which("zig", path=f"{DEPS}/zig/bin:{os.environ['PATH']}")
CROSS = BUILD / "macos"
SDK = CROSS / "sdk"
FRAMEWORKS = {
    "Metal": [
        "MTLCreateSystemDefaultDevice",
        "MTLCopyAllDevices",
        "MTLCopyAllDevicesWithObserver",
        "MTLCommandBufferEncoderInfoErrorKey",
        "MTLCommonCounterSetTimestamp",
    ],
    "Foundation": ["OBJC_CLASS_$_NSString", "__CFConstantStringClassReference"],
    "CoreGraphics": ["CGMainDisplayID"],
}
OBJC = """
    objc_msgSend objc_getClass object_getClass class_getSuperclass class_getInstanceMethod
    class_replaceMethod method_getImplementation method_getTypeEncoding sel_registerName
    sel_isEqual objc_autoreleasePoolPush objc_autoreleasePoolPop
""".split()
PROBE = "lib/faultline/libfaultline_metal.dylib"
MACH_O_ARM64 = (0xFEEDFACF, 0x0100000C)


def put(path, text):
    """Leaves an equal file alone, so that a second build has little to do."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


def stub(path, install_name, symbols):
    names = ", ".join(f"_{symbol}" for symbol in symbols)
    put(
        path,
        f"--- !tapi-tbd\ntbd-version: 4\ntargets: [ arm64-macos ]\ninstall-name: {install_name}\n"
        f"exports:\n  - targets: [ arm64-macos ]\n    symbols: [ {names} ]\n...\n",
    )


def tool(name, *words):
    path = put(SDK / "bin" / name, f'#!/bin/sh\nexec {shlex.join([ZIG, *words])} "$@"\n')
    path.chmod(0o755)
    return path


def jansson(variable):
    return Path(run("pkg-config", f"--variable={variable}", "jansson").stdout.strip())


def make_sdk():
    for header in [*jansson("includedir").glob("jansson*.h"), *Path("/usr/include").glob("ut*.h")]:
        if header.name not in ("utime.h", "utmp.h", "utmpx.h"):
            put(SDK / "include" / header.name, header.read_text())
    listing = run("nm", "-Dj", "--defined-only", jansson("libdir") / "libjansson.so").stdout
    symbols = [line.split("@")[0] for line in listing.split() if line.startswith("json")]
    stub(SDK / "lib/libjansson.tbd", "/opt/homebrew/lib/libjansson.4.dylib", symbols)
    for header in Path("/usr/include").glob("pb*.h"):
        put(SDK / "include" / header.name, header.read_text())
    encoders = [f"pb_encode_{name}" for name in ("tag", "varint", "string", "fixed64")]
    stub(
        SDK / "lib/libprotobuf-nanopb.tbd",
        "/opt/homebrew/lib/libprotobuf-nanopb.0.dylib",
        [*encoders, "pb_ostream_from_buffer"],
    )
    stub(
        SDK / "lib/libiconv.tbd",
        "/usr/lib/libiconv.2.dylib",
        ["iconv", "iconv_open", "iconv_close"],
    )
    for header in "zlib.h", "zconf.h":
        put(SDK / "include" / header, Path("/usr/include", header).read_text())
    symbols = sorted(set(re.findall(r"\bgz[a-z]+\b", (SDK / "include/zlib.h").read_text())))
    stub(SDK / "lib/libz.tbd", "/usr/lib/libz.1.dylib", symbols)
    stub(SDK / "lib/libobjc.tbd", "/usr/lib/libobjc.A.dylib", OBJC)
    for name, exports in FRAMEWORKS.items():
        part = f"{name}.framework/{name}"
        stub(SDK / f"frameworks/{part}.tbd", f"/System/Library/Frameworks/{part}", exports)
    header = ROOT / "tests/metal/stand_in/Metal/Metal.h"
    put(SDK / "frameworks/Metal.framework/Headers/Metal.h", header.read_text())
    put(
        SDK / "lib/pkgconfig/jansson.pc",
        "Name: jansson\nDescription: stub\nVersion: 2.14\n"
        "Cflags: -I${pcfiledir}/../../include\nLibs: -L${pcfiledir}/.. -ljansson\n",
    )


def section_size(path, name, segment):
    image = path.read_bytes()
    header = image.index(struct.pack("16s16s", name, segment))
    return struct.unpack_from("<Q", image, header + 40)[0]


class Cross(Case):
    def succeed(self, *command):
        result = run(*command, env={"PKG_CONFIG_LIBDIR": str(SDK / "lib/pkgconfig")}, timeout=850)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_everything_compiles_and_links_for_a_mac(self):
        if ON_A_MAC:
            self.skipTest("this is a Mac")
        if not ZIG:
            self.skipTest("zig is not installed; ./dev test takes it from conda-forge")
        make_sdk()
        paths = [f"-F{SDK}/frameworks", f"-L{SDK}/lib"]
        compiler = tool("cc", "cc", "-target", "aarch64-macos.12.0", *paths)
        settings = {
            "CMAKE_SYSTEM_NAME": "Darwin",
            "CMAKE_SYSTEM_PROCESSOR": "arm64",
            "CMAKE_C_COMPILER": compiler,
            "CMAKE_OBJC_COMPILER": compiler,
            "CMAKE_AR": tool("ar", "ar"),
            "CMAKE_RANLIB": tool("ranlib", "ranlib"),
            "CMAKE_INSTALL_NAME_TOOL": "true",
            "CMAKE_PREFIX_PATH": SDK,
            "FL_PROBE_ARCHITECTURES": "",
            "FL_DEPS": DEPS,
            "FL_TESTS": "OFF",
            "FL_WERROR": "ON",
        }
        options = [f"-D{name}={value}" for name, value in settings.items()]
        self.succeed("cmake", "-S", ROOT, "-B", CROSS, "-G", "Ninja", *options)
        self.succeed("cmake", "--build", CROSS, "--", "-k0", "--quiet")
        for part in ["bin/faultline", PROBE, "libexec/faultline/demo-metal"]:
            self.assertEqual(struct.unpack_from("<II", (CROSS / part).read_bytes()), MACH_O_ARM64)
        # Four pairs of pointers for Metal's functions and the assertion, and one for exit.
        self.assertEqual(section_size(CROSS / PROBE, b"__interpose", b"__DATA"), 5 * 16)


if __name__ == "__main__":
    main()
