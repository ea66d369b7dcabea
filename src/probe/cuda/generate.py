"""Writes the CUDA probe's tables: generate.py DIRECTORY PREPROCESSED-HEADERS SOURCE...

Each function of the driver gets an exported wrapper. It calls the hooks that the sources define
for it, in order of their layers' names and then the driver. Layers that start with `check` come
last, and only in that mode.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple


class Function(NamedTuple):
    name: str
    parameters: list[str]

    @property
    def base(self) -> str:
        """The name that it shares with its variant for the per-thread default stream."""
        return re.sub(r"_pt(ds|sz)$", "", self.name)

    @property
    def arguments(self) -> list[str]:
        return [re.findall(r"\w+", parameter)[-1] for parameter in self.parameters]


def read_functions(header: str) -> list[Function]:
    found = dict(re.findall(r"\bCUresult\s+(cu[A-Z]\w+)\s*\(([^()]*)\)\s*;", header))
    return [
        Function(name, [" ".join(p.split()) for p in text.split(",") if p.strip() != "void"])
        for name, text in sorted(found.items())
    ]


def read_hooks(sources: list[str]) -> dict[str, list[str]]:
    hooks: dict[str, list[str]] = {}
    for source in sources:
        for layer, name in re.findall(r"HOOK\(\s*(\w+),\s*(cu\w+)", Path(source).read_text()):
            hooks.setdefault(name, []).append(layer)
    for layers in hooks.values():
        layers.sort(key=lambda layer: (layer.startswith("check"), layer))
    return hooks


def listed(first: str, rest: list[str]) -> str:
    return ", ".join([first, *rest])


def declare(functions: list[Function]) -> list[str]:
    lines = ["typedef enum {", *(f"    FL_ID_{f.name}," for f in functions)]
    lines += ["    FL_CUDA_FUNCTION_COUNT", "} fl_cuda_id;", "typedef union {"]
    lines += ["    void *by_id[FL_CUDA_FUNCTION_COUNT];", "    struct {"]
    lines += [f"        __typeof__({f.name}) *{f.name};" for f in functions]
    return lines + ["    };", "} fl_cuda_functions;"]


def call_hook(layer: str, name: str, arguments: str) -> str:
    hook = f"fl_hook_{layer}_{name}"
    if layer.startswith("check"):
        return f"FL_IF_CHECKING({hook}, fl_hook_driver_{name}, {arguments})"
    return f"{hook}({arguments})"


def chain(function: Function, layers: list[str]) -> list[str]:
    name = function.name
    parameters = listed("fl_cuda_call *call", function.parameters)
    arguments = listed("call", function.arguments)
    lines = [
        f"#define FL_PARAMETERS_{name} {parameters}",
        f"static inline CUresult fl_hook_driver_{name}({parameters}) {{",
        f"    return ((__typeof__({name}) *)call->target)({', '.join(function.arguments)});",
        "}",
    ]
    for layer, following in zip(layers, [*layers[1:], "driver"]):
        lines.append(f"CUresult fl_hook_{layer}_{name}({parameters});")
        lines.append(f"#define FL_AFTER_{layer}_{name} {call_hook(following, name, arguments)}")
    return lines


def wrap(function: Function, layers: list[str], structures: set[str]) -> list[str]:
    arguments = function.arguments
    direct = f"((__typeof__({function.name}) *)call.target)({', '.join(arguments)})"
    passed = listed("&call", arguments)
    hooked = call_hook(layers[0], function.base, passed) if layers else ""
    values = [
        "0" if "*" not in text and text.split()[-2] in structures else f"(uint64_t){name}"
        for text, name in zip(function.parameters, arguments)
    ]
    hot = "FL_HOT " if re.match("cuLaunchKernel|cuKernelGet", function.name) else ""
    return [
        f"{hot}CUresult {function.name}({', '.join(function.parameters) or 'void'}) {{",
        f"    FL_CUDA_WRAP(FL_ID_{function.name}, {int(function.name != function.base)},",
        f"        {direct}, {hooked or direct}, {', '.join(values) or 0});",
        "}",
    ]


def find_structures(header: str) -> set[str]:
    names = set(re.findall(r"typedef (?:struct|union) ?\w* ?\{[^{}]*\} ?(\w+);", header))
    for old, new in re.findall(r"typedef (\w+) (\w+);", header):
        if old in names:
            names.add(new)
    return names


def main() -> None:
    directory, headers, *sources = sys.argv[1:]
    header = " ".join(Path(headers).read_text().split())
    functions = read_functions(header)
    by_name = {function.name: function for function in functions}
    hooks = read_hooks(sources)
    structures = find_structures(header)
    declarations = declare(functions)
    for name, layers in sorted(hooks.items()):
        if name not in by_name:
            sys.exit(f"there is a hook for {name}, which cuda.h does not declare")
        declarations += chain(by_name[name], layers)
    outputs = {
        "cuda_functions.h": declarations,
        "cuda_wrappers.inc": [
            line for f in functions for line in wrap(f, hooks.get(f.base, []), structures)
        ],
        "cuda_table.inc": [
            f'{{"{f.name}", "{",".join(f.arguments)}", (void *){f.name}}},' for f in functions
        ],
    }
    for name, lines in outputs.items():
        path = Path(directory, name)
        text = "\n".join(lines) + "\n"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


if __name__ == "__main__":
    main()
