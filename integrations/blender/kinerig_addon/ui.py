"""Menu entries, operators and the panel."""

import math
from typing import Any

import bpy
import kinerig
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper
from mathutils import Matrix

from . import authoring, preview
from .exporter import export
from .report import Unsupported, format_report, summary


def _armature(context: Any) -> Any:
    item = context.object
    return item if item is None or item.type == "ARMATURE" else item.find_armature()


class _Action:
    """An operator on the active armature, whose failures are messages."""

    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012
    report: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _armature(context) is not None

    def act(self, armature: Any, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        try:
            self.act(_armature(context), context)
        except (kinerig.Error, Unsupported, ValueError, KeyError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        _armature(context).update_tag()
        return {"FINISHED"}


Operator: Any = bpy.types.Operator
Panel: Any = bpy.types.Panel
Exporter: Any = ExportHelper
Importer: Any = ImportHelper


class KINERIG_OT_export(_Action, Operator, Exporter):  # type: ignore[misc]
    """Write the character as a GLB, its drivers and constraints as a rig, and a bake to verify them against"""

    bl_idname, bl_label, filename_ext = "export_scene.kinerig", "Export Kinerig", ".glb"
    __annotations__ = {
        "scale": FloatProperty(name="Scale", description="Multiplies the scene's unit scale", default=1, min=1e-6),
        "poses": IntProperty(name="Poses", description="Frames of the reference bake", default=200, min=2),
        "angle": FloatProperty(name="Range", subtype="ANGLE", default=math.radians(90), min=0, max=math.pi),
        "fbx": BoolProperty(name="FBX reference", description="Also write the reference bake as FBX"),
    }

    def act(self, armature: Any, context: Any) -> None:
        scale = self.scale * context.scene.unit_settings.scale_length
        done = export(armature, self.filepath, scale=scale, poses=self.poses, angle=self.angle, fbx=self.fbx)
        text = bpy.data.texts.get("Kinerig report") or bpy.data.texts.new("Kinerig report")
        text.from_string(format_report(done.entries))
        is_whole = all(entry.status == "converted" for entry in done.entries)
        self.report({"INFO" if is_whole else "WARNING"}, f"{summary(done.entries)}; see {done.report.name}")


class KINERIG_OT_load(_Action, Operator, Importer):  # type: ignore[misc]
    """Open a rig file on the armature, and run it live"""

    bl_idname, bl_label, filename_ext = "import_scene.kinerig", "Load Rig", ".xml"
    __annotations__ = {"filter_glob": StringProperty(default="*.xml", options={"HIDDEN"})}

    def act(self, armature: Any, context: Any) -> None:
        preview.load(armature, self.filepath)


class KINERIG_OT_add_bones(_Action, Operator):  # type: ignore[misc]
    """Make bones for the joints, and properties for the inputs, that the edited rig has gained"""

    bl_idname, bl_label = "kinerig.add_bones", "Add Missing Bones"

    def act(self, armature: Any, context: Any) -> None:
        preview.add_bones(armature)


class KINERIG_OT_add(_Action, Operator):  # type: ignore[misc]
    """Let the active bone drive the other selected bone, or a new one"""

    bl_idname, bl_label = "kinerig.add", "Add Helper"
    __annotations__ = {"kind": EnumProperty(items=[("TWIST", "Twist", ""), ("CORRECTIVE", "Corrective", "")])}

    def act(self, armature: Any, context: Any) -> None:
        driver = armature.data.bones.active
        others = [bone.name for bone in armature.pose.bones if bone.select and bone.bone != driver]
        if driver is None or len(others) > 1:
            raise ValueError("select the driver, last, and at most one helper")
        authoring.add(armature, self.kind, driver.name, *others)


class KINERIG_OT_edit(_Action, Operator):  # type: ignore[misc]
    """Key the present pose, mirror the helper, or remove it or a key"""

    bl_idname, bl_label = "kinerig.edit", "Edit Helper"
    __annotations__ = {
        "index": IntProperty(),
        "key": IntProperty(),
        "step": EnumProperty(items=[(step, step.title(), "") for step in ("KEY", "UNKEY", "MIRROR", "REMOVE")]),
    }

    def act(self, armature: Any, context: Any) -> None:
        item = armature.kinerig_helpers[self.index]
        if self.step == "KEY":
            if armature.kinerig_preview:
                raise ValueError("turn the preview off, since it holds the helper, and pose that")
            authoring.add_key(armature, item)
            armature.pose.bones[item.helper].matrix_basis = Matrix()
        elif self.step == "UNKEY":
            item.keys_.remove(self.key)
        elif self.step == "MIRROR":
            authoring.mirror(armature, item)
        else:
            armature.kinerig_helpers.remove(self.index)


class KINERIG_PT_panel(Panel):  # type: ignore[misc]
    bl_label = bl_category = "Kinerig"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _armature(context) is not None

    def draw(self, context: Any) -> None:
        armature, layout = _armature(context), self.layout
        row = layout.row(align=True)
        row.operator("kinerig.add", text="Add Twist").kind = "TWIST"
        row.operator("kinerig.add", text="Add Corrective").kind = "CORRECTIVE"
        for index, item in enumerate(armature.kinerig_helpers):
            _draw_helper(layout.box(), armature, index, item)
        layout.separator()
        layout.template_ID(armature, "kinerig_text", open="import_scene.kinerig")
        if armature.kinerig_text:
            layout.operator("kinerig.add_bones")
        layout.prop(armature, "kinerig_preview", toggle=True)
        state = preview.states.get(armature.session_uid, preview.State())
        for text in state.problem.splitlines() + [f"{name}: {value}" for name, value in state.outputs.items()]:
            layout.label(text=text)
        layout.operator("export_scene.kinerig")


def _draw_helper(box: Any, armature: Any, index: int, item: Any) -> None:
    def button(row: Any, step: str, key: int = 0, **looks: str) -> None:
        made = row.operator("kinerig.edit", **looks)
        made.index, made.step, made.key = index, step, key

    row = box.row()
    row.label(text=item.kind.title())
    button(row, "REMOVE", text="", icon="X")
    for name in ("driver", "helper"):
        box.prop_search(item, name, armature.data, "bones")
    if item.kind == "TWIST":
        box.prop(item, "roll")
        box.prop(item, "bend")
    else:
        for number, key in enumerate(item.keys_):
            row = box.row()
            row.label(text=", ".join(f"{math.degrees(angle):.0f}°" for angle in key.pose.to_euler()))
            button(row, "UNKEY", number, text="", icon="X")
        button(box, "KEY", text="Add Key")
    if item.is_mirrored:
        box.prop(item, "is_mirrored")
    else:
        button(box, "MIRROR", text="Mirror")


def _export_entry(menu: Any, _: Any) -> None:
    menu.layout.operator("export_scene.kinerig", text="Kinerig (.glb, .xml)")


def _import_entry(menu: Any, _: Any) -> None:
    menu.layout.operator("import_scene.kinerig", text="Kinerig rig (.xml)")


_CLASSES = (KINERIG_OT_export, KINERIG_OT_load, KINERIG_OT_add_bones, KINERIG_OT_add, KINERIG_OT_edit, KINERIG_PT_panel)


def register() -> None:
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.TOPBAR_MT_file_export.append(_export_entry)
    bpy.types.TOPBAR_MT_file_import.append(_import_entry)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_import_entry)
    bpy.types.TOPBAR_MT_file_export.remove(_export_entry)
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
