"""Turn the NESTFUL data set into a suite for planward eval."""

import argparse
import hashlib
import json
import re
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

KINDS = {"string", "number", "integer", "boolean", "array", "object"}
INPUTS = ("parameters", "arguments", "query_parameters", "path_parameters")
REFERENCE = re.compile(r'\$(var\d+)([^$"]*)\$')
DISTRACTORS = 2


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line]


def rank(text: str) -> int:
    """Shuffle in a way that is the same everywhere."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")


def schema(parameter: Json | str) -> Json:
    if isinstance(parameter, str):
        parameter = {"type": parameter}
    out: Json = {}
    if (kind := str(parameter.get("type")).lower()) in KINDS:
        out["type"] = kind
    options = parameter.get("enum") or parameter.get("allowed_values")
    if options and isinstance(options, list):
        out["enum"] = options
    if parameter.get("items"):
        out["items"] = schema(parameter["items"])
    if fields := parameter.get("properties"):
        out["properties"] = {name: schema(field) for name, field in fields.items()}
        out["required"] = [
            name
            for name, field in fields.items()
            if isinstance(field, dict) and field.get("required") is True
        ]
    return out


def nestful_tool(spec: Json) -> Json:
    inputs = {name: p for key in INPUTS for name, p in (spec.get(key) or {}).items()}
    return {
        "description": spec["description"],
        "effect": "read",
        "input": schema({"type": "object", "properties": inputs}),
        "output": schema({"properties": spec.get("output_parameters")}),
    }


def tool_name(name: str) -> str:
    return re.sub(r"\W", "_", name)


def expression(reference: re.Match[str]) -> str:
    path = re.sub(r"\.([^.\[]+)", r"['\1']", reference[2])
    return "${" + reference[1] + path + "}"


def nestful(folder: Path) -> Json:
    """Offer each goal its plan's tools and two others, and expect its plan."""
    specs: dict[str, dict[str, Json]] = {}
    for spec in read_lines(folder / "tools.jsonl"):
        specs.setdefault(spec["subset"], {})[spec["name"]] = spec
    toolsets, cases = {}, []
    for task in read_lines(folder / "plans.jsonl"):
        if task["defects"]:
            continue
        calls = [call for call in task["output"] if call["name"] != "var_result"]
        subset, used = specs[task["subset"]], {call["name"] for call in calls}
        others = sorted((rank(task["id"] + n), n) for n in subset.keys() - used)
        offered = sorted(used) + [name for _, name in others[:DISTRACTORS]]
        toolsets[task["id"]] = {
            "tools": {tool_name(n): nestful_tool(subset[n]) for n in offered}
        }
        steps = [
            {
                "id": call["label"],
                "tool": tool_name(call["name"]),
                "args": json.loads(
                    REFERENCE.sub(
                        expression, json.dumps(call["arguments"], ensure_ascii=False)
                    )
                ),
            }
            for call in calls
        ]
        cases.append(
            {
                "name": task["id"],
                "goal": task["input"],
                "class": task["subset"],
                "toolset": task["id"],
                "expect": {"plan": steps},
            }
        )
    return {"toolsets": toolsets, "cases": cases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds plans.jsonl and tools.jsonl")
    parser.add_argument(
        "--part",
        choices=["tuning", "held-out", "all"],
        default="all",
        help="a third of the cases are for tuning, by a hash of their names",
    )
    parser.add_argument("--first", type=int, help="keep only so many cases")
    args = parser.parse_args()
    try:
        suite = nestful(args.folder)
    except (OSError, ValueError, KeyError) as error:
        parser.exit(1, f"cannot convert {args.folder}: {error}\n")
    suite["cases"] = [
        case
        for case in sorted(suite["cases"], key=lambda case: rank(case["name"]))
        if args.part in ("all", "held-out" if rank(case["name"]) % 3 else "tuning")
    ][: args.first]
    sets = suite.pop("toolsets")
    kept = {c["toolset"]: sets[c["toolset"]] for c in suite["cases"]}
    json.dump({"version": 1, "toolsets": kept} | suite, sys.stdout, indent=1)
    sys.stdout.write("\n")


if __name__ == "__main__":
    main()
