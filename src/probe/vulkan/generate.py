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
# vk.xml also counts these as actions. They take no time, or have hooks of their own.
NOT_STEPS = re.compile(
    r"vkCmd(Begin|End|Next|Insert|Set|Control|Debug|Reset|ExecuteCommands|Write(Time|BufferMark))"
)
GRID = ("groupCountX", "groupCountY", "groupCountZ", "width", "height", "depth")
INTEGERS = {"uint32_t", "int32_t", "uint64_t", "size_t", "VkDeviceSize"}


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


def signature_macros(names: list[str], command: Element) -> str:
    """For each of a command's names, its parameters and the arguments that pass them on."""
    declarations = ", ".join("".join(p.itertext()) for p in parameters(command))
    arguments = ", ".join(p.findtext("name", "") for p in parameters(command))
    return "".join(
        f"#define FL_VK_PARAMETERS_{name[2:]} {declarations}\n"
        f"#define FL_VK_ARGUMENTS_{name[2:]} {arguments}\n"
        for name in names
    )


def bind_point(name: str) -> str | None:
    return next((point for pattern, point in WORK.items() if re.match(pattern, name)), None)


def work_row(name: str, command: Element) -> str:
    sides = [side for side in GRID if side in (p.findtext("name") for p in parameters(command))]
    grid = f"((uint32_t[]){{{', '.join(sides)}}})" if len(sides) == 3 else "NULL"
    return f"FL_VK_WORK({name[2:]}, {bind_point(name)}, {grid})\n"


def is_number(declaration: Element, types: dict[str, Element]) -> bool:
    kind = declaration.findtext("type", "")
    category = types[kind].get("category") if kind in types else None
    text = "".join(part.tail or "" for part in declaration)
    plain = not re.search(r"[*\[]", text) and kind != "VkStructureType"
    return plain and (kind in INTEGERS or category in ("enum", "bitmask"))


def facts(command: Element, types: dict[str, Element]) -> str:
    """The numbers among its arguments, and in the structs that they point to."""
    found = []
    for parameter in parameters(command):
        name = parameter.findtext("name", "")
        struct = types.get(parameter.findtext("type", ""))
        if is_number(parameter, types):
            found.append((name, name))
        elif struct is not None and parameter.text == "const " and not parameter.get("len"):
            members = [m for m in struct.findall("member") if for_vulkan(m) and is_number(m, types)]
            names = [member.findtext("name", "") for member in members]
            found += [(n, f"{name} ? {name}->{n} : 0") for n in names]
    return "".join(f'{{"{name}", {value}}}, ' for name, value in found)


def front_row(name: str, command: Element, level: str, types: dict[str, Element]) -> str:
    """For a command that can fail, or that the loader asks the instance for."""
    handle, kind = (parameters(command)[0].findtext(key) for key in ("name", "type"))
    start = f"{name[2:]}, {level}, {handle}"
    if command.findtext("proto/type") != "VkResult":
        return f"FL_VK_FORWARD({start})\n" if level == "device" and "DebugUtils" in name else ""
    dispatched = kind in (*DEVICE_HANDLES, "VkInstance", "VkPhysicalDevice")
    wanted = dispatched and name != "vkCreateDevice"
    return f"FL_VK_RESULT({start}, {facts(command, types)}{{{{0}}}})\n" if wanted else ""


def handle_row(name: str, command: Element, types: dict[str, Element]) -> str:
    """For a device's command that makes objects, or frees them."""
    first, *rest = parameters(command)
    if first.findtext("type") != "VkDevice" or name == "vkDestroyDevice":
        return ""
    if re.match("vk(Destroy|Free|ResetDescriptorPool)", name):
        result, subject = command.findtext("proto/type"), rest[0].findtext("name")
        return f"FL_VK_RELEASE({name[2:]}, {result}, {subject})\n"
    if not re.match("vk(Create|Allocate)", name):
        return ""
    made = rest[-1]
    kind = types[made.findtext("type", "")].get("objtypeenum")
    row = f"FL_VK_CREATE({name[2:]}, {kind}, {made.findtext('name')}, {made.get('len', 1)})\n"
    return row if kind else ""


def command_files(registry: Element, declared: set[str]) -> dict[str, str]:
    levels: dict[str, dict[str, list[str]]] = {"instance": {}, "device": {}}
    files = {f"vk_{name}.inc": "" for name in ("tables", "work", "actions", "front", "handles")}
    types = {t.get("name", t.findtext("name", "")): t for t in registry.findall("types/type")}
    commands = [c for c in registry.findall("commands/command") if for_vulkan(c)]
    for command in commands:
        name = command.findtext("proto/name", "")
        if not name or name not in declared:
            continue
        aliases = [c.get("name", "") for c in commands if c.get("alias") == name]
        level = "device" if command.findtext("param/type") in DEVICE_HANDLES else "instance"
        levels[level][name] = [name] + [alias for alias in aliases if alias in declared]
        files["vk_tables.inc"] += signature_macros(levels[level][name], command)
        files["vk_front.inc"] += front_row(name, command, level, types)
        files["vk_handles.inc"] += handle_row(name, command, types)
        if bind_point(name):
            files["vk_work.inc"] += work_row(name, command)
        if "action" in command.get("tasks", "") and not NOT_STEPS.match(name):
            point = bind_point(name) or "FL_VK_OTHER_POINT"
            files["vk_actions.inc"] += f"FL_VK_ACTION({name[2:]}, {point})\n"
    files["vk_tables.inc"] += "".join(table(f"fl_vk_{n}_table", c) for n, c in levels.items())
    return files


def feature_rows(registry: Element, declared: set[str]) -> str:
    """The structs that hold only features, with the names of those."""
    rows = ""
    for struct in registry.findall("types/type[@category='struct']"):
        name = struct.get("name", "")
        members = [m for m in struct.findall("member") if for_vulkan(m)]
        flags = [m.findtext("name", "") for m in members if m.findtext("type") == "VkBool32"]
        if name == "VkPhysicalDeviceFeatures":
            kind = "VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2"
        elif "PhysicalDeviceFeatures2" in struct.get("structextends", "") and name in declared:
            kind = members[0].get("values", "") if len(flags) == len(members) - 2 else ""
        else:
            continue
        rows += f'{{{kind}, "{" ".join(flags)}"}},\n' if kind else ""
    return rows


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
    files["vk_features.inc"] = feature_rows(registry, declared)
    files["vk_types.inc"] = "".join(
        f"FL_VK_TYPE({t.get('objtypeenum')}, {t.findtext('name')})\n"
        for t in registry.findall("types/type[@objtypeenum]")
        if t.findtext("name") in declared
    )
    files["vk_extensions.inc"] = "".join(
        f'"{e.get("name")}",\n' for e in extensions if for_vulkan(e, "supported")
    )
    for name, text in files.items():
        Path(sys.argv[1], name).write_text(text)


if __name__ == "__main__":
    main()
