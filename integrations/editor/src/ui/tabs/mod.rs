//! The views of the shown frame and of the frames around it.

mod costs;
mod plots;
mod search;
mod table;
mod values;

use eframe::egui::{Label, RichText, ScrollArea, Sense, Ui};

use super::fields::{Field, FieldKind};
use super::style;
use crate::model::{Command, EditorState};

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Search,
    Plots,
    Values,
    Costs,
    Problems,
    Source,
}

#[derive(Default)]
pub struct Tabs {
    /// `None` until the user has chosen.
    open: Option<Tab>,
    plots: usize,
    filter: String,
    search: search::Search,
}

fn problems(ui: &mut Ui, state: &EditorState) {
    if state.graph.problems.is_empty() {
        ui.label(style::faint("The rig has no errors or warnings."));
    }
    for problem in &state.graph.problems {
        let text = RichText::new(problem.diagnostic.to_string())
            .monospace()
            .color(style::diagnostic_color(&problem.diagnostic));
        if ui.add(Label::new(text).sense(Sense::CLICK)).clicked() {
            problem.nodes.first().into_iter().for_each(|&node| state.send(Command::Reveal(node)));
        }
        ui.separator();
    }
}

impl Tabs {
    pub fn show(&mut self, ui: &mut Ui, state: &EditorState) {
        let plots = state.playback.plotted.len();
        let count = state.graph.problems.len();
        if plots > std::mem::replace(&mut self.plots, plots) {
            self.open = Some(Tab::Plots);
        }
        let matches = state.playback.rig.operators().iter().any(|operator| operator.kind == "motion-matching");
        let usual = if matches { Tab::Search } else { Tab::Values };
        let open = self.open.unwrap_or(if state.graph.document.is_none() { Tab::Problems } else { usual });
        let problems_name = if count == 0 { "Problems".into() } else { format!("Problems ({count})") };
        let tabs = [
            (Tab::Search, "Search"),
            (Tab::Plots, "Plots"),
            (Tab::Values, "Values"),
            (Tab::Costs, "Costs"),
            (Tab::Problems, &problems_name),
            (Tab::Source, "Source"),
        ];
        ui.horizontal(|ui| {
            for (tab, name) in tabs.into_iter().filter(|(tab, _)| matches || *tab != Tab::Search) {
                let color =
                    if tab == Tab::Problems && state.graph.error_count() > 0 { style::ERROR } else { style::TEXT };
                if ui.selectable_label(open == tab, RichText::new(name).color(color)).clicked() {
                    self.open = Some(tab);
                }
            }
            ui.separator();
            match open {
                Tab::Search => search::navigation(ui, state),
                Tab::Values => values::filter(ui, &mut self.filter),
                Tab::Costs => costs::total(ui, state),
                Tab::Source => _ = ui.label(style::faint("Ctrl+Enter, or a click elsewhere, applies the text.")),
                Tab::Plots | Tab::Problems => {}
            }
        });
        ui.separator();
        let area = ScrollArea::vertical().id_salt(open as u8).auto_shrink(false);
        match open {
            Tab::Search => self.search.show(ui, state),
            Tab::Plots => plots::show(ui, state),
            Tab::Values => values::show(ui, state, &self.filter),
            Tab::Costs => costs::show(ui, state),
            Tab::Problems => _ = area.show(ui, |ui| problems(ui, state)),
            Tab::Source => {
                let field = Field {
                    name: "The rig's text",
                    text: state.text_document.text(),
                    hint: "",
                    kind: FieldKind::Multiline,
                };
                area.show(ui, |ui| field.show(ui, Command::SetText));
            }
        }
        ui.take_available_space();
    }
}
