"""Writes spirv_opcodes.inc from the SPIR-V grammar: each opcode's operands and traits.

usage: generate.py DIRECTORY spirv.core.grammar.json
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

ARITHMETIC = {"Arithmetic", "Bit", "Composite", "Conversion", "Relational_and_Logical"}
LETTERS = {"LiteralString": "s", "MemoryAccess": "m", "PairIdRefIdRef": "i"}


def operand_letters(instruction: dict[str, Any], kinds: dict[str, Any]) -> tuple[str, int]:
    """The letters that operands.c reads, and how many operands are required."""
    letters, required = "", 0
    for operand in instruction.get("operands", []):
        name, kind = operand["kind"], kinds[operand["kind"]]
        if name in ("IdResultType", "IdResult"):
            continue
        required += "quantifier" not in operand
        letters += LETTERS.get(name, "i" if kind["category"] == "Id" else "l")
        parameters = [p for e in kind.get("enumerants", []) for p in e.get("parameters", [])]
        if parameters and name != "MemoryAccess":
            ids = all(kinds[p["kind"]]["category"] == "Id" for p in parameters)
            return letters + ("i*" if ids else "l*"), required
        if operand.get("quantifier") == "*":
            return letters + "*", required
    return letters, required


def traits(instruction: dict[str, Any]) -> list[str]:
    name, group = instruction["opname"], instruction.get("class")
    if "AttachmentRead" in name:  # of the class Image, but it reads the framebuffer
        group = None
    kinds = [operand["kind"] for operand in instruction.get("operands", [])]
    together = re.search("Cooperative|ImplicitLod|QueryLod|Footprint|QCOM", name)
    computes = (group in ARITHMETIC and not together) or name in ("OpUndef", "OpNop")
    found = {
        "TYPED": "IdResultType" in kinds,
        "RESULT": "IdResult" in kinds,
        "ANNOTATION": group == "Annotation" or name in ("OpName", "OpMemberName"),
        "ATOMIC": group == "Atomic",
        "IMAGE": group == "Image",
        "COMPUTES": computes,
        "NO_EFFECT": computes or (group in ("Image", "Derivative") and name != "OpImageWrite"),
        "SOLO": computes
        or (group in ("Image", "Memory", "Atomic", "Control-Flow", "Function") and not together),
    }
    return ["FL_SPV_" + trait for trait, holds in found.items() if holds] or ["0"]


def main() -> None:
    grammar = json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
    kinds = {kind["kind"]: kind for kind in grammar["operand_kinds"]}
    rows: dict[int, str] = {}
    for instruction in grammar["instructions"]:
        letters, required = operand_letters(instruction, kinds)
        flags = " | ".join(traits(instruction))
        row = f'FL_SPV_OPCODE({instruction["opcode"]}, "{letters}", {required}, {flags})\n'
        rows.setdefault(instruction["opcode"], row)
    Path(sys.argv[1], "spirv_opcodes.inc").write_text("".join(rows.values()))


if __name__ == "__main__":
    main()
