//! Building and breaking a rig.

use eframe::egui::{Key, Modifiers, vec2};

use crate::user::{ARM, User, folder_with, kinerig, project};

#[test]
fn a_twist_helper_is_added_wired_undone_redone_saved_and_run() {
    let (folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.picks("Clip", "Rest pose");
    user.picks("Find", "bone hand.L");
    user.enters("Turn about y", "60");
    user.picks("Find", "bone forearm.L");
    user.clicks("Add a helper joint here");
    user.enters("name", "twist.L");
    user.enters("translate", "0 12cm 0");
    user.picks("Add", "target-bend-roll");
    user.picks("Choose aim", "+y");

    user.picks("Find", "source-rotate wrist");
    let more = user.reads("source-rotate wrist: output roll");
    user.drags_to(&more, "target-bend-roll twist.L: input roll");
    user.clicks("target-bend-roll twist.L");
    assert_eq!(user.finds("roll").value().unwrap(), "wrist.roll");
    user.enters("roll", "wrist.roll * 0.5");

    user.picks("Find", "joint twist.L");
    let turn = |user: &User| user.number_after("Turned");
    assert_eq!(turn(&user), 30.0);
    user.presses(Modifiers::COMMAND, Key::Z);
    assert_eq!(turn(&user), 60.0);
    user.clicks("Undo");
    assert_eq!(turn(&user), 0.0);
    user.clicks("Redo");
    user.presses(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    assert_eq!(turn(&user), 30.0);

    user.presses(Modifiers::COMMAND, Key::S);
    assert!(!user.sees("not saved"));
    let joint = "  <joint name=\"twist.L\" parent=\"forearm.L\" translate=\"0 12cm 0\"/>\n";
    let target = "    <target-bend-roll joint=\"twist.L\" aim=\"+y\" roll=\"wrist.roll * 0.5\"/>\n";
    let wanted = ARM.replace("\n\n", &format!("\n{joint}\n")).replace("  </stage>", &format!("{target}  </stage>"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), wanted);

    let model = project("assets/character.glb");
    kinerig(
        folder.path(),
        &["run", "arm.xml", "--model", &model, "--clip", "range_of_motion", "--watch", "wrist.roll", "-o", "out.csv"],
    );
    let table = std::fs::read_to_string(folder.path().join("out.csv")).unwrap();
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(','))));
    let column = |name: &str| {
        let index = rows[0].iter().position(|title| *title == name).unwrap_or_else(|| panic!("{:?}", rows[0]));
        Vec::from_iter(rows[1..].iter().map(|row| row[index].parse::<f32>().unwrap()))
    };
    let rolls = column("wrist.roll");
    let turns = column("twist.L.qy");
    assert!(rolls.iter().any(|roll| roll.abs() > 0.5));
    assert!(rolls.iter().zip(turns).all(|(roll, y)| ((roll / 4.0).sin() - y).abs() < 1e-5));
}

#[test]
fn a_broken_expression_shows_its_error_while_the_last_good_rig_runs_on() {
    let (_folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.clicks("expr double");
    user.enters("text", "efort * 3");
    user.reads("1 error: the last good rig keeps running");
    let error = user.reads("`efort`");
    let field = user.finds("text").rect();
    assert!((0.0..40.0).contains(&(user.finds(&error).rect().top() - field.bottom())), "it is right under its field");
    user.reads("`effort`");

    let then = user.clock();
    user.enters("effort value", "2");
    assert_eq!(user.value("output strain"), "4.00");
    assert!(user.clock() > then);
    user.clicks("Problems (1)");
    user.reads("arm.xml:8:");

    user.enters("text", "effort * 3");
    user.reads("The rig has no errors");
    assert_eq!(user.value("output strain"), "6.00");
}

#[test]
fn text_that_is_not_xml_is_mended_in_the_source() {
    let (_folder, path) = folder_with(&ARM.replace("</stage>", ""));
    let mut user = User::edits(&path);
    user.reads("1 error");
    user.clicks("Source");
    user.types("The rig's text", ARM);
    user.presses(Modifiers::COMMAND, Key::Enter);
    assert_eq!(user.value("output strain"), "1.00");
}

#[test]
fn readers_follow_a_new_id_and_a_deleted_node_comes_back() {
    let (_folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.clicks("expr double");
    user.types("id", "never");
    user.presses(Modifiers::NONE, Key::Escape);
    // Leaving a field counts as much as Enter.
    user.types("id", "twice");
    user.clicks("input effort");
    user.enters("name", "will");
    let renamed = ARM.replace("double", "twice").replace("effort", "will");
    assert_eq!(user.source(), renamed);

    user.clicks("source-rotate wrist");
    user.presses(Modifiers::NONE, Key::Delete);
    assert!(!user.source().contains("source-rotate"));
    user.clicks("Undo");
    assert_eq!(user.source(), renamed);
}

#[test]
fn a_drag_of_a_number_or_a_key_is_one_edit() {
    let (_folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.clicks("expr double");
    user.drags(user.position_of("Drag text"), vec2(100.0, 0.0));
    assert_eq!(user.value("output strain"), "1.50");
    user.clicks("Undo");
    assert_eq!(user.source(), ARM);

    user.picks("Add", "curve");
    user.drags_to("expr double: output value", "curve curve1: input x");
    user.drags(user.position_of("Key 2"), vec2(0.0, (user.position_of("Key 1").y - user.position_of("Key 2").y) / 2.0));
    assert!(
        user.source().contains(
            "<curve id=\"curve1\" x=\"double\">\n      <key x=\"0\" y=\"0\"/>\n      <key x=\"1\" y=\"0.5\"/>"
        ),
        "{}",
        user.source()
    );
    user.clicks("Undo");
    assert!(user.source().contains("<key x=\"1\" y=\"1\"/>"));
}

#[test]
fn a_template_of_the_library_is_used_and_mirrored() {
    let (_folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.picks("Add", "use twist-chain");
    user.enters("id", "spread.L");
    user.picks("Choose bone", "forearm.L");
    user.picks("Choose child", "hand.L");
    let joints = |user: &User| user.number_after("operators,");
    let one_side = joints(&user);
    user.clicks("Mirror");
    assert_eq!(joints(&user), one_side + 2.0);
    user.reads("open 6 inside");
    user.clicks("Mirrored side");
    user.reads("open 12 inside");
    assert!(user.source().contains("<include src=\"kinerig:graphs/lib/twist.xml\"/>"));
}

#[test]
fn every_operator_can_be_added_and_taken_back() {
    let (_folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.clicks("Pause");
    for descriptor in kinerig::Registry::default().descriptors() {
        user.picks("Add", descriptor.name);
        user.reads(&descriptor.help.replace('`', ""));
        user.clicks("Undo");
    }
    assert_eq!(user.source(), ARM);
}

#[test]
fn the_production_rig_has_no_cards_that_overlap_and_draws_only_those_in_sight() {
    let mut user = User::opens(&[&project("graphs/production.xml")]);
    let operators =
        user.screen().iter().find_map(|text| text.split_once(" operators, ")?.0.parse::<usize>().ok()).unwrap();
    let widgets = user.screen().len();
    assert!(operators >= 300 && widgets < operators, "{widgets} widgets for {operators} operators");
    user.clicks("use side right: open 150 inside");
    user.picks("Find", "rbf left.deltoid.shape");
    user.reads("rbf left.deltoid.shape: output front");
    assert!(user.screen().len() < operators);
    user.clicks("Fit");
    let kinds = Vec::from_iter(kinerig::Registry::default().descriptors().map(|own| format!("{} ", own.name)));
    let screen = user.screen();
    let titles = std::collections::BTreeSet::from_iter(
        screen.iter().filter(|text| kinds.iter().any(|kind| text.starts_with(kind)) || text.starts_with("use ")),
    );
    let boxes = Vec::from_iter(
        titles
            .iter()
            .map(|title| user.finds(title).rect())
            .filter(|rect| user.finds("Graph").rect().contains_rect(*rect)),
    );
    assert!(boxes.len() > 60, "{}", boxes.len());
    assert!(
        boxes
            .iter()
            .enumerate()
            .all(|(index, node_box)| boxes[..index].iter().all(|other| !other.intersects(*node_box)))
    );
}
