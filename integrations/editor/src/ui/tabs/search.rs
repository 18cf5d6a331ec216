//! Why motion matching chose a pose.

use eframe::egui::{Button, Color32, Grid, RichText, ScrollArea, Sense, Shape, Ui, vec2};
use kinerig::glam::Vec2;
use kinerig::{Candidate, Explanation};

use crate::model::{Command, EditorState, FramePredicate};
use crate::ui::style;

const RUNNERS_UP: usize = 4;
/// Explaining a search visits every pose, so during playback it is done only this often, in seconds.
const REFRESH_INTERVAL: f64 = 0.3;

#[derive(Default)]
pub struct Search {
    explanations: Vec<Explanation>,
    /// The playback's serial and the UI time when the explanations were computed.
    cache_key: Option<(u64, f64)>,
    /// The row whose trajectory and features are shown.
    row: usize,
}

/// Buttons that go from search to search.
pub fn navigation(ui: &mut Ui, state: &EditorState) {
    let summaries = Vec::from_iter(state.playback.summaries());
    let now = state.playback.position();
    let kinds: [(&str, FramePredicate); 2] =
        [("search", |summary| summary.searched), ("jump", |summary| summary.jumped)];
    for (kind, has) in kinds {
        let before = (0..now).rev().find(|&position| has(summaries[position]));
        let after = (now + 1..summaries.len()).find(|&position| has(summaries[position]));
        for (name, position) in [(format!("Previous {kind}"), before), (format!("Next {kind}"), after)] {
            if ui.add_enabled(position.is_some(), Button::new(name)).clicked() {
                state.send(Command::Seek(position.unwrap_or(now)));
            }
        }
    }
}

fn pose(candidate: &Candidate) -> String {
    let clip = if candidate.clip.is_empty() { &candidate.database } else { &candidate.clip };
    format!("{clip} at {:.2} s", candidate.time)
}

fn describe_search(search: &Explanation) -> String {
    let Some(winner) = &search.winner else { return format!("Search {}: every pose was barred.", search.number) };
    let number = search.number;
    let cost = style::format_number(winner.cost);
    let mut text = match &search.continuing {
        _ if !search.jumped => format!(
            "Search {number} played on with {}, which cost {cost}.",
            pose(search.continuing.as_ref().unwrap_or(winner))
        ),
        Some(was) => format!(
            "Search {number} jumped to {}, which cost {cost} against {} for playing on.",
            pose(winner),
            style::format_number(was.cost)
        ),
        None => {
            format!("Search {number} jumped to {}, which cost {cost}. There was nothing to play on with.", pose(winner))
        }
    };
    let rival = search.continuing.as_ref().filter(|was| search.jumped && was.database == winner.database);
    let gains = rival
        .into_iter()
        .flat_map(|was| was.channels.iter().zip(&winner.channels).map(|(was, is)| (&was.0, was.1 - is.1)));
    if let Some((channel, _)) = gains.filter(|gain| gain.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1)) {
        text += &format!(" It gains most in {channel}.");
    }
    if !search.deciding.is_empty() {
        text += &format!(" Decided by {}.", search.deciding.join(", "));
    }
    text
}

/// A stacked bar of the channels' costs.
fn bar(ui: &mut Ui, candidate: &Candidate, max_cost: f32) {
    let (mut rect, _) = ui.allocate_exact_size(vec2(110.0, 10.0), Sense::hover());
    for (index, (_, cost)) in candidate.channels.iter().enumerate() {
        rect.set_width(110.0 * cost / max_cost);
        ui.painter().rect_filled(rect, 0.0, style::series_color(index));
        rect = rect.translate(vec2(rect.width(), 0.0));
    }
}

/// From above, with the character facing up.
fn trajectory(ui: &mut Ui, candidate: &Candidate) {
    let side = ui.available_height().clamp(60.0, 170.0);
    let (rect, _) = ui.allocate_exact_size(vec2(side, side), Sense::hover());
    let points = || candidate.trajectory.iter().flatten().copied();
    let low = points().fold(Vec2::splat(-0.3), Vec2::min);
    let high = points().fold(Vec2::splat(0.3), Vec2::max);
    let painter = ui.painter_at(rect);
    let scale = (side - 36.0) / (high - low).max_element();
    let place = |point: Vec2| {
        rect.center() + vec2(0.0, 6.0) - eframe::egui::Vec2::from(((point - (low + high) / 2.0) * scale).to_array())
    };
    painter.rect_filled(rect, 3.0, style::CANVAS);
    let legend = [
        ("wanted", style::SELECTED, eframe::egui::Align2::LEFT_TOP),
        ("this pose", style::TEAL, eframe::egui::Align2::RIGHT_TOP),
    ];
    for (index, (name, color, corner)) in legend.into_iter().enumerate() {
        let line = Vec::from_iter(candidate.trajectory.iter().map(|pair| place(pair[index])));
        line.iter().for_each(|&point| _ = painter.circle_filled(point, 3.5 - index as f32, color));
        painter.add(Shape::line(line, (1.5, color)));
        painter.text(
            corner.pos_in_rect(&rect.shrink(4.0)),
            corner,
            name,
            eframe::egui::FontId::proportional(11.0),
            color,
        );
    }
    let at = place(Vec2::ZERO);
    painter.add(Shape::closed_line(
        vec![at + vec2(0.0, -6.0), at + vec2(4.0, 4.0), at + vec2(-4.0, 4.0)],
        (1.0, Color32::WHITE),
    ));
}

fn features(ui: &mut Ui, candidate: &Candidate) {
    Grid::new("features").striped(true).show(ui, |ui| {
        ["feature", "wanted", "this pose"].into_iter().for_each(|title| _ = ui.label(style::faint(title)));
        for (name, wanted, own) in &candidate.features {
            ui.end_row();
            ui.label(name);
            [wanted, own].into_iter().for_each(|x| _ = ui.monospace(style::format_number(*x)));
        }
    });
}

fn table(ui: &mut Ui, rows: &[(&str, &Candidate)], chosen: &mut usize) {
    let sum = |candidate: &Candidate| candidate.channels.iter().map(|channel| channel.1).sum::<f32>();
    let max_cost = rows.iter().map(|row| sum(row.1)).fold(0.5, f32::max);
    Grid::new("candidates").striped(true).min_col_width(30.0).spacing([10.0, 2.0]).show(ui, |ui| {
        let mut header: Option<&Candidate> = None;
        for (index, &(role, candidate)) in rows.iter().enumerate() {
            // Each database has its own channels.
            if header.replace(candidate).is_none_or(|last| last.database != candidate.database) {
                ["", "pose", "cost", "", "bias"].into_iter().for_each(|title| _ = ui.label(style::faint(title)));
                let channels = candidate.channels.iter().enumerate();
                channels.for_each(|(index, (name, _))| {
                    _ = ui.label(
                        RichText::new(name.replacen([' ', '-'], "\n", 1)).size(11.0).color(style::series_color(index)),
                    )
                });
                ui.end_row();
            }
            ui.label(style::faint(role));
            if ui.selectable_label(index == *chosen, pose(candidate)).clicked() {
                *chosen = index;
            }
            ui.monospace(style::format_number(candidate.cost));
            bar(ui, candidate, max_cost);
            let costs = [candidate.bias].into_iter().chain(candidate.channels.iter().map(|channel| channel.1));
            costs.for_each(|cost| _ = ui.monospace(style::format_number(cost)));
            candidate.filter.into_iter().for_each(|why| _ = ui.colored_label(style::WARNING, why));
            ui.end_row();
        }
    });
}

impl Search {
    pub fn show(&mut self, ui: &mut Ui, state: &EditorState) {
        let serial = state.playback.serial;
        let now = ui.input(|input| input.time);
        if self.cache_key.is_none_or(|cache_key| {
            cache_key.0 != serial && (!state.is_playing || now - cache_key.1 >= REFRESH_INTERVAL)
        }) {
            self.explanations = state.playback.shown_character().explain_searches(RUNNERS_UP, &[]).unwrap_or_default();
            self.cache_key = Some((serial, now));
        }
        if self.explanations.is_empty() {
            ui.label(style::faint("There has been no search yet."));
        }
        let rows_of = |search| {
            let Explanation { winner, continuing, runners_up, jumped, .. }: &Explanation = search;
            let named = [("chosen", winner.as_ref()), ("playing", continuing.as_ref().filter(|_| *jumped))].into_iter();
            let named = named.filter_map(|(role, candidate)| Some((role, candidate?)));
            Vec::from_iter(named.chain(runners_up.iter().map(|candidate| ("next", candidate))))
        };
        let all = Vec::from_iter(self.explanations.iter().map(rows_of));
        let picked = |rows: &[(&str, &Candidate)], row: usize| rows.get(row).or(rows.first()).map(|row| row.1.clone());
        ui.horizontal_top(|ui| {
            all.first().and_then(|rows| picked(rows, self.row)).iter().for_each(|candidate| trajectory(ui, candidate));
            let area = ScrollArea::both().id_salt("search").auto_shrink(false);
            ui.vertical(|ui| {
                area.show(ui, |ui| {
                    for (search, rows) in self.explanations.iter().zip(&all) {
                        ui.push_id(&search.operator, |ui| {
                            ui.label(if all.len() > 1 {
                                format!("{}: {}", search.operator, describe_search(search))
                            } else {
                                describe_search(search)
                            });
                            table(ui, rows, &mut self.row);
                            picked(rows, self.row)
                                .iter()
                                .for_each(|candidate| _ = ui.collapsing("Features", |ui| features(ui, candidate)));
                        });
                    }
                })
            });
        });
    }
}
