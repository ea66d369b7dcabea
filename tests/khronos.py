"""The Khronos tools, drivers and layers that the tests use. Those from conda-forge come first."""

import os
import shutil
from pathlib import Path

from harness import BUILD, ROOT, run

DEPS = Path(os.environ.get("FL_DEPS", ROOT / ".deps"))
CONDA = DEPS / "vulkan"
NEWER_LAYERS = CONDA / "share" / "vulkan" / "explicit_layer.d"
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
REWRITE_TOOL = BUILD / "tests" / "vulkan" / "rewrite_tool"
FFMPEG = DEPS / "ffmpeg" / "bin" / "ffmpeg"
PLAYER = BUILD / "tests" / "vulkan" / "player"
ON_GPU = os.environ.get("FL_DRIVER") == "gpu"
UNSUPPORTED = 77  # the player's status on a driver that lacks a feature


def tool(name):
    return shutil.which(name, path=f"{CONDA / 'bin'}:{os.environ['PATH']}") or name


def must(*command, **options):
    result = run(*command, **options)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def compile_glsl(source, out, *flags, optimise=False):
    """The name of `source` is what its debug information calls it."""
    target = [] if "--target-env" in flags else ["--target-env", "vulkan1.1"]
    must(tool("glslangValidator"), "-V", *target, *flags, source.name, "-o", out, cwd=source.parent)
    if optimise:
        must(tool("spirv-opt"), "-O", "--scalar-block-layout", out, "-o", out)
    return out


def assemble(source, out):
    must(tool("spirv-as"), "--target-env", "vulkan1.1", source, "-o", out)
    return out


def invalid(path):
    """What spirv-val has against a module; empty if nothing."""
    result = run(tool("spirv-val"), "--target-env", "vulkan1.3", "--scalar-block-layout", path)
    return (result.stderr or "no message")[:600] if result.returncode else ""


def driver(which=None):
    """The environment for "system" or "conda" lavapipe, "swiftshader", or the machine's own "gpu".

    The default is $FL_DRIVER, or else the newest lavapipe.
    """
    newer = list(CONDA.glob("share/vulkan/icd.d/lvp_icd*.json"))
    which = which or os.environ.get("FL_DRIVER") or ("conda" if newer else "system")
    if which == "gpu":
        # Such a machine may have no validation layer of its own.
        return {"VK_ADD_LAYER_PATH": str(NEWER_LAYERS)} if NEWER_LAYERS.exists() else {}
    if which == "swiftshader":
        return {"VK_DRIVER_FILES": str(SWIFTSHADER), "LD_LIBRARY_PATH": str(CONDA / "lib")}
    system = Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")
    files = newer if which == "conda" else system
    # The newer driver and layer need the C++ library that came with them.
    libraries = {"LD_LIBRARY_PATH": str(CONDA / "lib")} if which == "conda" else {}
    return {"VK_DRIVER_FILES": ":".join(map(str, files)), **libraries}


def small_layer(name):
    """What turns on one of the tests' own layers."""
    return {
        "VK_ADD_LAYER_PATH": str(PLAYER.with_name("layers")),
        "VK_INSTANCE_LAYERS": f"VK_LAYER_FAULTLINE_{name}",
    }


GRAPHICS, COMPUTE, TRANSFER = 1, 2, 4  # queue flags


def injected(**inject):
    """Each keyword is a setting of vulkan/injector/injector.h, and turns that layer on."""
    settings = {f"INJECT_{key.upper()}": str(value) for key, value in inject.items()}
    return {**driver(), **(small_layer("injector") if inject else {}), **settings}


def validation(environment):
    """`environment`, with the Khronos validation layer that suits its driver."""
    system = "/usr/share" in environment.get("VK_DRIVER_FILES", "") or not NEWER_LAYERS.exists()
    # A GPU's driver may itself be found through that path.
    libraries = filter(None, [str(CONDA / "lib"), os.environ.get("LD_LIBRARY_PATH")])
    newer = {"VK_LAYER_PATH": str(NEWER_LAYERS), "LD_LIBRARY_PATH": ":".join(libraries)}
    found = {} if system else newer
    return {**environment, **found, "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}


def gpu_av(environment):
    """`environment`, with that layer's GPU-assisted validation on and its other checks off."""
    layer = validation(environment)
    off = ("VALIDATE_CORE", "THREAD_SAFETY", "OBJECT_LIFETIME", "STATELESS_PARAM")
    newer = {"VK_LAYER_GPUAV_ENABLE": "1", **{f"VK_LAYER_{setting}": "0" for setting in off}}
    # A newer layer that is given the older settings ignores its own.
    off = ("CORE_CHECKS", "THREAD_SAFETY", "OBJECT_LIFETIMES", "API_PARAMETERS")
    older = {
        "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_GPU_ASSISTED_EXT",
        "VK_LAYER_DISABLES": ":".join(f"VK_VALIDATION_FEATURE_DISABLE_{name}_EXT" for name in off),
    }
    return {**layer, **(newer if layer.get("VK_LAYER_PATH") == str(NEWER_LAYERS) else older)}
