//! Colours, and the formatting of values.

use eframe::egui::{Color32, Context, RichText, Theme, vec2};
use kinerig::glam::EulerRot;
use kinerig::{Diagnostic, Type, Unit, Value};

pub const PANEL: Color32 = Color32::from_rgb(36, 38, 43);
pub const CANVAS: Color32 = Color32::from_rgb(24, 25, 29);
pub const NODE_BOX: Color32 = Color32::from_rgb(49, 52, 60);
pub const TEXT: Color32 = Color32::from_rgb(222, 225, 230);
pub const FAINT: Color32 = Color32::from_rgb(152, 158, 170);
pub const SELECTED: Color32 = Color32::from_rgb(255, 214, 102);
pub const ERROR: Color32 = Color32::from_rgb(255, 122, 112);
pub const WARNING: Color32 = Color32::from_rgb(240, 190, 90);
pub const GOOD: Color32 = Color32::from_rgb(120, 205, 140);
pub const BLUE: Color32 = Color32::from_rgb(105, 175, 250);
pub const ORANGE: Color32 = Color32::from_rgb(250, 155, 75);
pub const VIOLET: Color32 = Color32::from_rgb(195, 150, 245);
pub const TEAL: Color32 = Color32::from_rgb(85, 210, 205);
pub const PINK: Color32 = Color32::from_rgb(240, 135, 185);
/// X, Y and Z.
pub const AXES: [Color32; 3] = [ERROR, GOOD, BLUE];

/// For the members of a series.
pub fn series_color(index: usize) -> Color32 {
    [BLUE, ORANGE, GOOD, PINK, VIOLET, TEAL, SELECTED, ERROR][index % 8]
}

pub fn type_color(ty: Type) -> Color32 {
    match ty {
        Type::Bool => PINK,
        Type::Vec3 => BLUE,
        Type::Quat => VIOLET,
        _ => GOOD,
    }
}

pub fn diagnostic_color(diagnostic: &Diagnostic) -> Color32 {
    if diagnostic.is_error() { ERROR } else { WARNING }
}

pub fn apply(ctx: &Context) {
    ctx.set_theme(Theme::Dark);
    ctx.all_styles_mut(|style| {
        let visuals = &mut style.visuals;
        visuals.panel_fill = PANEL;
        visuals.window_fill = PANEL;
        visuals.extreme_bg_color = CANVAS;
        visuals.widgets.noninteractive.fg_stroke.color = TEXT;
        visuals.widgets.inactive.fg_stroke.color = TEXT;
        visuals.widgets.inactive.weak_bg_fill = Color32::from_gray(62);
        visuals.widgets.inactive.bg_fill = Color32::from_gray(62);
        visuals.weak_text_color = Some(FAINT);
        visuals.faint_bg_color = Color32::from_rgb(42, 44, 50);
        style.spacing.item_spacing = vec2(6.0, 4.0);
        style.spacing.button_padding = vec2(6.0, 2.0);
        style.spacing.tooltip_width = 360.0;
        style.interaction.selectable_labels = false;
    });
}

pub fn faint(text: impl Into<String>) -> RichText {
    RichText::new(text).color(FAINT)
}

/// Formats a number with about three significant digits, and never as negative zero.
pub fn format_number(x: f32) -> String {
    let text = match x.abs() {
        size if size >= 1e6 => format!("{x:.1e}"),
        size if size >= 100.0 => format!("{x:.0}"),
        size if size >= 10.0 => format!("{x:.1}"),
        _ => format!("{x:.2}"),
    };
    if text == "-0.00" { "0.00".into() } else { text }
}

/// The numbers that are shown for a value, and their unit. A rotation has its angles about x, then y, then z.
pub fn components(value: Value, unit: Unit) -> (Vec<f32>, &'static str) {
    let (scale, name) = match (value, unit) {
        (Value::Quat(q), _) => {
            return (<[f32; 3]>::from(q.normalize().to_euler(EulerRot::XYZEx)).map(f32::to_degrees).into(), "°");
        }
        (Value::Bool(is_on), _) => return (vec![f32::from(is_on)], ""),
        (_, Unit::Angle) => (1f32.to_degrees(), "°"),
        (_, Unit::Length) => (100.0, " cm"),
        (_, Unit::Time) => (1.0, " s"),
        _ => (1.0, ""),
    };
    (value.floats().iter().map(|x| x * scale).collect(), name)
}

pub fn format_value(value: Value, unit: Unit) -> String {
    if let Value::Bool(is_on) = value {
        return is_on.to_string();
    }
    let (numbers, unit) = components(value, unit);
    let whole = |x: f32| format!("{}", x.round() + 0.0);
    let is_euler = numbers.len() > 1 && unit == "°";
    Vec::from_iter(numbers.into_iter().map(if is_euler { whole } else { format_number })).join("  ") + unit
}

pub fn format_cost(seconds: f32) -> String {
    format!("{} µs", format_number(seconds * 1e6))
}
