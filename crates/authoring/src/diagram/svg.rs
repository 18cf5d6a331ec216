//! A diagram as SVG.
//!
//! Stages are stacked, and each is filled with its connected parts. Whatever a part reads from another stage is
//! repeated beside it as a tag, so that no line crosses the page.

use std::collections::{BTreeMap, HashMap};

use glam::Vec2;
use kinerig_anim::{CollectVec, Type};
use kinerig_tools::escape_xml;
use petgraph::unionfind::UnionFind;

use super::graph::{Card, Diagram, Link, LinkKind, RowKind, row_text};
use super::layers::{MARGIN, lay_out, pack_shelves};

const ROW: f32 = 17.0;
const MIN_WIDTH: f32 = 900.0;

/// Cards that are linked within one stage.
#[derive(Default)]
struct Part {
    cards: Vec<Card>,
    links: Vec<Link>,
}

/// SVG elements, drawn from the origin.
struct Drawing {
    size: Vec2,
    body: String,
}

pub(super) fn write(diagram: &Diagram) -> String {
    let groups: Vec<Vec<Drawing>> =
        parts(diagram).iter().map(|parts| parts.values().map(draw).collect_vec()).collect_vec();
    let sizes = || groups.iter().flatten().map(|part| part.size + MARGIN);
    let squarish = (1.6 * sizes().map(Vec2::element_product).sum::<f32>()).sqrt();
    let width = sizes().map(|size| size.x).fold(squarish.max(MIN_WIDTH), f32::max).ceil();
    let mut body = legend();
    let mut top = 2.0 * MARGIN;
    for (name, parts) in diagram.groups.iter().zip(groups).filter(|(_, parts)| !parts.is_empty()) {
        let packed = pack(parts, width);
        let outer = width + MARGIN;
        let height = packed.size.y + 2.0 * MARGIN;
        let frame = format!(
            "<rect width=\"{outer}\" height=\"{height}\" rx=\"8\" fill=\"#f6f7f9\" stroke=\"#cbd2dc\"/>\n\
             <text x=\"{MARGIN}\" y=\"28\" font-size=\"16\" font-weight=\"bold\">{}</text>\n",
            escape_xml(name)
        );
        body +=
            &translate(&(frame + &translate(&packed.body, Vec2::new(MARGIN, 2.0 * MARGIN))), Vec2::new(MARGIN, top));
        top += height + MARGIN;
    }
    let width = width + 3.0 * MARGIN;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" viewBox=\"0 0 {width} {top}\" \
         font-family=\"monospace\" font-size=\"11\" fill=\"#1a202c\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
    )
}

fn translate(body: &str, by: Vec2) -> String {
    format!("<g transform=\"translate({:.0} {:.0})\">\n{body}</g>\n", by.x, by.y)
}

fn legend() -> String {
    let values = [Type::Float, Type::Bool, Type::Vec3, Type::Quat].map(|ty| (LinkKind::Value(ty), ty.name()));
    let kinds = values.into_iter().chain([(LinkKind::Pose, "pose"), (LinkKind::Channel, "through a joint or a morph")]);
    let entry = |(index, (ty, name)): (usize, (LinkKind, &str))| {
        let text = format!("<text x=\"40\" y=\"4\">{name}</text>\n");
        translate(
            &(curve(&[Vec2::ZERO, Vec2::new(32.0, 0.0)], ty) + &text),
            Vec2::new(MARGIN + 100.0 * index as f32, MARGIN),
        )
    };
    kinds.enumerate().map(entry).collect()
}

/// The parts of each group.
fn parts(diagram: &Diagram) -> Vec<BTreeMap<usize, Part>> {
    let Diagram { cards, links, .. } = diagram;
    let is_local = |link: &Link| cards[link.from.0].group == cards[link.to.0].group;
    let mut sets = UnionFind::<usize>::new(cards.len());
    links.iter().filter(|link| is_local(link)).for_each(|link| _ = sets.union(link.from.0, link.to.0));
    let mut groups: Vec<BTreeMap<usize, Part>> = diagram.groups.iter().map(|_| BTreeMap::new()).collect_vec();
    let sets = sets.into_labeling();
    let mut places = Vec::new();
    let mut tags = HashMap::new();
    for (card, set) in cards.iter().zip(&sets) {
        let part = groups[card.group].entry(*set).or_default();
        places.push(part.cards.len());
        part.cards.push(card.clone());
    }
    for link in links {
        let source = &cards[link.from.0];
        let reader = link.to.0;
        let part = groups[cards[reader].group].entry(sets[reader]).or_default();
        let tag = || {
            let rows = vec![source.rows[link.from.1].clone()];
            let place = diagram.groups[source.group].clone();
            part.cards.push(Card {
                title: format!("↑ {}", source.title),
                group: source.group,
                fill: "white",
                place,
                rows,
            });
            (part.cards.len() - 1, 0)
        };
        let from = match is_local(link) {
            true => (places[link.from.0], link.from.1),
            false => *tags.entry((sets[reader], link.from)).or_insert_with(tag),
        };
        part.links.push(Link { from, to: (places[reader], link.to.1), ty: link.ty });
    }
    groups
}

/// Fills shelves of this width, tallest first.
fn pack(mut parts: Vec<Drawing>, width: f32) -> Drawing {
    tiny_sort::stable::sort_by(&mut parts, |a, b| b.size.y.total_cmp(&a.size.y));
    let (corners, size) = pack_shelves(parts.iter().map(|part| part.size), width);
    Drawing { size, body: parts.iter().zip(corners).map(|(part, corner)| translate(&part.body, corner)).collect() }
}

fn card_size(card: &Card) -> Vec2 {
    // East Asian characters take two cells of a monospaced font.
    let cells = |text: &str| text.chars().map(|c| if c >= '\u{2e80}' { 2 } else { 1 }).sum::<usize>();
    let widest = card.rows.iter().map(|row| cells(&row_text(row))).fold(cells(&card.title), usize::max);
    Vec2::new(6.7 * widest as f32 + 16.0, ROW * (card.rows.len() + 1) as f32 + 2.0).ceil()
}

fn row_middle(row: usize) -> f32 {
    ROW * (row as f32 + 1.5)
}

fn draw(part: &Part) -> Drawing {
    let sizes: Vec<Vec2> = part.cards.iter().map(card_size).collect_vec();
    let edges = part.links.iter().map(|link| [link.from, link.to].map(|(card, row)| (card, row_middle(row))));
    let edges = edges.collect_vec();
    let layout = lay_out(&sizes, &edges);
    let mut body = String::new();
    for ((link, [from, to]), route) in part.links.iter().zip(edges).zip(layout.routes) {
        let start = layout.corners[from.0] + Vec2::new(sizes[from.0].x, from.1);
        let end = layout.corners[to.0] + Vec2::new(0.0, to.1);
        body += &curve(&[&[start], route.as_slice(), &[end]].concat(), link.ty);
    }
    for ((card, size), corner) in part.cards.iter().zip(sizes).zip(layout.corners) {
        body += &translate(&draw_card(card, size), corner);
    }
    Drawing { size: layout.size, body }
}

/// A line that is level at each of its points, with a dot at its end.
fn curve(points: &[Vec2], ty: LinkKind) -> String {
    let mut path = format!("M{:.1} {:.1}", points[0].x, points[0].y);
    let color = Link::color(ty);
    for (a, b) in points.iter().zip(&points[1..]) {
        let reach = if b.x >= a.x { (b.x - a.x) / 2.0 } else { 90.0 };
        path += &format!("C{:.1} {:.1} {:.1} {y:.1} {:.1} {y:.1}", a.x + reach, a.y, b.x - reach, b.x, y = b.y);
    }
    let dashes = if ty != LinkKind::Channel { "none" } else { "5 3" };
    let end = points[points.len() - 1];
    format!(
        "<path d=\"{path}\" fill=\"none\" stroke=\"{color}\" stroke-width=\"1.4\" stroke-dasharray=\"{dashes}\"/>\
         <circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"3.5\" fill=\"{color}\"/>\n",
        end.x, end.y
    )
}

fn draw_card(card: &Card, Vec2 { x: width, y: height }: Vec2) -> String {
    let place = escape_xml(&card.place);
    let title = escape_xml(&card.title);
    let fill = card.fill;
    let mut body = format!(
        "<title>{place}</title><rect width=\"{width}\" height=\"{height}\" rx=\"3\" fill=\"white\" stroke=\"#8792a2\"/>\
         <rect x=\"1\" y=\"1\" width=\"{}\" height=\"{ROW}\" rx=\"2\" fill=\"{fill}\"/>\
         <text x=\"8\" y=\"13\" font-weight=\"bold\">{title}</text>\n",
        width - 2.0
    );
    for (index, row) in card.rows.iter().enumerate() {
        let (x, anchor) =
            if matches!(row.0, RowKind::In | RowKind::Reads) { (8.0, "start") } else { (width - 8.0, "end") };
        let color =
            if matches!(row.0, RowKind::In | RowKind::Out) { "#1a202c" } else { Link::color(LinkKind::Channel) };
        let y = row_middle(index) + 4.0;
        let text = escape_xml(&row_text(row));
        body += &format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"{anchor}\" fill=\"{color}\">{text}</text>\n");
    }
    body
}
