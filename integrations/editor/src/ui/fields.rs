//! Text fields that commit when editing ends, and a menu with a filter.

use std::sync::Arc;

use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{
    Context, Id, Key, KeyboardShortcut, Modifiers, PopupCloseBehavior, Response, ScrollArea, TextEdit, TextStyle,
    TextWrapMode, Ui,
};

use super::style;
use crate::model::Command;

/// Uncommitted text. It is stored apart from its field, which may be gone by the time it loses focus.
#[derive(Clone)]
struct Draft {
    field: Id,
    text: String,
    commit: Arc<dyn Fn(String) -> Command + Send + Sync>,
}

fn draft(ctx: &Context) -> Option<Draft> {
    ctx.data(|data| data.get_temp(Id::NULL))
}

pub fn has_draft(ctx: &Context) -> bool {
    draft(ctx).is_some()
}

/// The command of a field that has lost focus, unless Escape cancelled the edit.
pub fn take_committed(ctx: &Context) -> Option<Command> {
    let draft = draft(ctx).filter(|draft| !ctx.memory(|memory| memory.has_focus(draft.field)))?;
    ctx.data_mut(|data| data.remove::<Draft>(Id::NULL));
    (!ctx.input(|input| input.key_pressed(Key::Escape))).then(|| (draft.commit)(draft.text))
}

#[derive(Clone, Copy, PartialEq)]
pub enum FieldKind {
    Line,
    /// It grows with its text. Shift+Enter starts a line.
    Expression,
    /// Enter starts a line, and Ctrl+Enter finishes.
    Multiline,
}

pub struct Field<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub hint: &'a str,
    pub kind: FieldKind,
}

impl Field<'_> {
    pub fn show(self, ui: &mut Ui, commit: impl Fn(String) -> Command + Send + Sync + 'static) -> Response {
        let field = ui.make_persistent_id(self.name);
        let mut text =
            draft(ui.ctx()).filter(|draft| draft.field == field).map_or_else(|| self.text.to_owned(), |d| d.text);
        let ends =
            |modifiers: Modifiers| if self.kind == FieldKind::Multiline { modifiers.command } else { !modifiers.shift };
        if ui.memory(|memory| memory.has_focus(field))
            && ui.input(|input| input.key_pressed(Key::Enter) && ends(input.modifiers))
        {
            ui.memory_mut(|memory| memory.surrender_focus(field));
        }
        let edit = match self.kind {
            FieldKind::Line => TextEdit::singleline(&mut text),
            FieldKind::Expression => TextEdit::multiline(&mut text)
                .desired_rows(1)
                .return_key(KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter)),
            FieldKind::Multiline => TextEdit::multiline(&mut text).code_editor(),
        };
        let hint = style::faint(self.hint).color(style::FAINT.gamma_multiply(0.7)).monospace();
        let response =
            ui.add(edit.id(field).font(TextStyle::Monospace).hint_text(hint).desired_width(ui.available_width()));
        if response.changed() {
            ui.data_mut(|data| data.insert_temp(Id::NULL, Draft { field, text, commit: Arc::new(commit) }));
        }
        response.accessible_name(self.name)
    }
}

/// One line of a [`picker`].
pub struct Choice<T> {
    pub label: String,
    pub help: String,
    pub value: T,
}

impl Choice<String> {
    pub fn plain(label: impl Into<String>) -> Self {
        let label = label.into();
        Self { value: label.clone(), label, help: String::new() }
    }
}

/// A button that opens a list, which typing narrows. Enter takes the best match.
pub fn picker<T>(ui: &mut Ui, (caption, name): (&str, &str), choices: impl FnOnce() -> Vec<Choice<T>>) -> Option<T> {
    let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
    let memory = ui.make_persistent_id((name, "filter"));
    let mut picked = None;
    let (button, menu) = MenuButton::new(caption).config(config).ui(ui, |ui| {
        ui.set_width(250.0);
        ui.style_mut().wrap_mode = Some(TextWrapMode::Truncate);
        let mut filter = ui.data(|data| data.get_temp::<String>(memory)).unwrap_or_default();
        let field = ui.add(TextEdit::singleline(&mut filter).hint_text("Type to narrow").desired_width(f32::INFINITY));
        let is_entered = ui.input(|input| input.key_pressed(Key::Enter));
        field.accessible_name("Filter").request_focus();
        let wanted = filter.to_lowercase();
        let mut choices = choices();
        ui.data_mut(|data| data.insert_temp(memory, filter));
        choices.retain(|choice| wanted.split_whitespace().all(|word| choice.label.to_lowercase().contains(word)));
        choices.sort_by_key(|choice| choice.label.to_lowercase() != wanted);
        if choices.is_empty() {
            ui.label(style::faint("Nothing matches."));
        }
        let height = ui.spacing().interact_size.y;
        let mut index = is_entered.then_some(0);
        ScrollArea::vertical().max_height(380.0).min_scrolled_height(380.0).show_rows(
            ui,
            height,
            choices.len(),
            |ui, rows| {
                for row in rows {
                    let Choice { label, help, .. } = &choices[row];
                    let button = ui.button(label);
                    if if help.is_empty() { button } else { button.on_hover_text(help) }.clicked() {
                        index = Some(row);
                    }
                }
            },
        );
        picked = index.and_then(|index| choices.into_iter().nth(index)).map(|choice| choice.value);
        if picked.is_some() {
            ui.close();
        }
    });
    // Were the button to get the focus back, Space would open the list again instead of pausing.
    if menu.is_none() && ui.data_mut(|data| data.remove_temp::<String>(memory)).is_some() {
        button.surrender_focus();
    }
    button.accessible_name(name);
    picked
}
