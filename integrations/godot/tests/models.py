"""Small glTF models of the fixture's skeleton, some with what Godot's importer changes."""

import base64
import json
import struct
from pathlib import Path
from typing import Any


def write_arm(path: Path, skeleton: Path, names: dict[str, str] | None = None, centimetres: bool = False) -> None:
    """`names` renames nodes, and "" leaves one, or the morph, unnamed. In centimetres, an armature with Z up scales it back."""
    lines = [line.split() for line in skeleton.read_text().splitlines()]
    nodes: list[dict[str, Any]] = []
    for _, name, parent, *rest in (line for line in lines if line[0] == "joint"):
        numbers = [float(number) for number in rest]
        translation = [length * (100 if centimetres else 1) for length in numbers[:3]]
        nodes.append({"name": name, "translation": translation, "rotation": numbers[3:7], "scale": numbers[7:]})
        if parent != "-1":
            nodes[int(parent)].setdefault("children", []).append(len(nodes) - 1)
    joints = list(range(len(nodes)))
    nodes.append({"name": "mesh", "mesh": 0, "skin": 0})
    tops = [0, len(joints)]
    if centimetres:
        nodes.append({"name": "Armature.001", "rotation": [0.5**0.5, 0, 0, 0.5**0.5], "scale": [0.01] * 3})
        nodes[-1]["children"] = tops
        nodes.append({"name": "prop.L", "translation": [0, 10, 0]})
        nodes[1]["children"].append(len(nodes) - 1)
        tops = [len(nodes) - 2]
    for node in nodes:
        node["name"] = (names or {}).get(node["name"], node["name"])
        if not node["name"]:
            del node["name"]

    arrays = [
        ("VEC3", 5126, struct.pack("<9f", 0, 0, 0, 1, 0, 0, 0, 1, 0)),
        ("VEC4", 5121, bytes([0, 1, 2, 3] * 3)),
        ("VEC4", 5126, struct.pack("<12f", *[0.25] * 12)),
    ]
    accessors: list[dict[str, Any]] = [
        {"bufferView": index, "type": kind, "componentType": component, "count": 3}
        for index, (kind, component, _) in enumerate(arrays)
    ]
    accessors[0].update(min=[0, 0, 0], max=[1, 1, 0])
    primitive = {"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}, "targets": [{"POSITION": 0}]}
    has_morph_name = (names or {}).get("bulge") != ""
    prefix = "data:application/octet-stream;base64,"
    model = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": tops}],
        "nodes": nodes,
        "skins": [{"joints": joints}],
        "meshes": [{"primitives": [primitive], "extras": {"targetNames": ["bulge"]} if has_morph_name else {}}],
        "accessors": accessors,
        "bufferViews": [{"buffer": index, "byteLength": len(data)} for index, (*_, data) in enumerate(arrays)],
        "buffers": [{"byteLength": len(data), "uri": prefix + base64.b64encode(data).decode()} for *_, data in arrays],
    }
    path.write_text(json.dumps(model))


def arm_rig(names: dict[str, str], more: str = "") -> str:
    """A rig for such a model whose result depends on its names, its unit and its axes."""
    hips, arm, forearm = (names.get(name, name) for name in ("hips", "arm", "forearm"))
    return f"""<rig version="2">
  <input name="velocity" type="direction"/>
  <stage name="motion"><move-root velocity="velocity" turn="20deg"/></stage>
  <stage name="pose">
    <target-translate joint="{hips}" offset="vec3(0, -5cm * time, 0)" mode="add"/>
    <constraint-aim joint="{arm}" aim="+y" up="+z" target="vec3(1, 2, 3)"/>
    <target-scale joint="{forearm}" scale="vec3(1 + time, 1, 1)" compensate="true"/>
    {more}
  </stage>
</rig>"""
