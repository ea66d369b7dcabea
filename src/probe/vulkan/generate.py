"""Writes the layer's tables from vk.xml.

usage: generate.py DIRECTORY vk.xml
"""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

DEVICE_HANDLES = ("VkDevice", "VkQueue", "VkCommandBuffer")
WORK = {
    "vkCmdDraw": "FL_VK_GRAPHICS",
    r"vkCmdDispatch(?!\w*Graph)": "FL_VK_COMPUTE",
    "vkCmdTraceRays": "FL_VK_RAY_TRACING",
}


def for_vulkan(element: Element, attribute: str = "api") -> bool:
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def core_names(registry: Element) -> set[str]:
    """The commands and types that vulkan_core.h declares."""
    owners = [feature for feature in registry.findall("feature") if for_vulkan(feature)]
    for extension in registry.findall("extensions/extension"):
        if for_vulkan(extension, "supported") and not extension.get("platform"):
            owners.append(extension)
    requires = [r for owner in owners for r in owner.findall("require") if for_vulkan(r)]
    return {item.get("name", "") for require in requires for item in require}


def parameters(command: Element) -> list[Element]:
    return [parameter for parameter in command.findall("param") if for_vulkan(parameter)]


def table(name: str, commands: dict[str, list[str]]) -> str:
    """A struct in which aliases share a slot, and its names in the order of strcmp."""
    slots = [" ".join(f"PFN_{n} {n[2:]};" for n in names) for names in commands.values()]
    members = "".join(f"    union {{ {slot} }};\n" for slot in slots)
    names = sorted(n for group in commands.values() for n in group)
    rows = "".join(f' \\\n    {{"{n}", offsetof({name}, {n[2:]})}},' for n in names)
    return f"typedef struct {{\n{members}}} {name};\n#define {name.upper()}_NAMES{rows}\n"


def work_row(name: str, command: Element, point: str) -> str:
    declarations = ", ".join("".join(p.itertext()) for p in parameters(command))
    arguments = [p.findtext("name", "") for p in parameters(command)]
    grid = "((uint32_t[]){groupCountX, groupCountY, groupCountZ})"
    grid = grid if "groupCountX" in arguments else "NULL"
    return f"FL_VK_WORK({name[2:]}, {point}, {grid}, ({declarations}), ({', '.join(arguments)}))\n"


def command_files(registry: Element, declared: set[str]) -> dict[str, str]:
    instance: dict[str, list[str]] = {}
    device: dict[str, list[str]] = {}
    work = ""
    commands = [c for c in registry.findall("commands/command") if for_vulkan(c)]
    for command in commands:
        name = command.findtext("proto/name", "")
        if not name or name not in declared:
            continue
        aliases = [c.get("name", "") for c in commands if c.get("alias") == name]
        group = device if parameters(command)[0].findtext("type") in DEVICE_HANDLES else instance
        group[name] = [name] + [alias for alias in aliases if alias in declared]
        work += "".join(work_row(name, command, p) for r, p in WORK.items() if re.match(r, name))
    tables = table("fl_vk_instance_table", instance) + table("fl_vk_device_table", device)
    return {"vk_tables.inc": tables, "vk_work.inc": work}


def struct_rows(registry: Element, declared: set[str]) -> str:
    rows = ""
    for struct in registry.findall("types/type[@structextends]"):
        first = struct.find("member")
        if first is not None and first.get("values") and struct.get("name") in declared:
            rows += f"FL_VK_STRUCT({first.get('values')}, {struct.get('name')})\n"
    return rows


def main() -> None:
    registry = ElementTree.parse(sys.argv[2]).getroot()
    declared = core_names(registry)
    extensions = registry.findall("extensions/extension")
    files = command_files(registry, declared)
    files["vk_structs.inc"] = struct_rows(registry, declared)
    files["vk_extensions.inc"] = "".join(
        f'"{e.get("name")}",\n' for e in extensions if for_vulkan(e, "supported")
    )
    for name, text in files.items():
        Path(sys.argv[1], name).write_text(text)


if __name__ == "__main__":
    main()
