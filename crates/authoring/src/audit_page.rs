//! An audit's report as one HTML page.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kinerig_tools::{AuditReport, Finding, escape_xml as escape};

pub(crate) const STYLE: &str =
    "body { font: 15px/1.5 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }
section { border-top: 1px solid #ccc }
img { max-width: 100% }
th, td { text-align: left; padding-right: 2em }";

/// `recordings` has the file name of each finding's recording, beside the page.
pub fn audit_html(title: &str, report: &AuditReport, recordings: &[Option<String>]) -> String {
    let title = escape(title);
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<title>Audit of {title}</title>\n\
         <style>\n{STYLE}\n</style>\n</head>\n<body>\n<h1>Audit of {title}</h1>\n{}{}</body>\n</html>\n",
        findings_html(report, recordings),
        list("Swept", report.drivers.iter().cloned())
    )
}

/// The summary, the findings and the notes, as a part of a page.
pub(crate) fn findings_html(report: &AuditReport, recordings: &[Option<String>]) -> String {
    let mut page = format!("<p>{}</p>\n", report.summary());
    for (index, finding) in report.findings.iter().enumerate() {
        page += &section(index + 1, finding, recordings.get(index).and_then(Option::as_deref));
    }
    let allowed = report.allowed.iter().map(|own| format!("{}, {}: {}", own.kind.name(), own.size, own.message));
    page += &list("Marked as meant", allowed);
    page + &list("Notes", report.notes.iter().cloned())
}

/// Escapes text, and sets what stands between backticks as code.
pub(crate) fn prose(text: &str) -> String {
    let part = |(index, part)| if index % 2 == 1 { format!("<code>{}</code>", escape(part)) } else { escape(part) };
    text.split('`').enumerate().map(part).collect()
}

pub(crate) fn list(heading: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("<li>{}</li>\n", prose(&item))).collect();
    if items.is_empty() { items } else { format!("<h2>{heading}</h2>\n<ul>\n{items}</ul>\n") }
}

fn section(number: usize, finding: &Finding, recording: Option<&str>) -> String {
    let mut html = format!("<section>\n<h2>{number}. {}, {}</h2>\n", finding.kind.name(), finding.size);
    html += &format!("<p>{}, {}.</p>\n", prose(&finding.message), prose(&finding.when));
    html += "<table>\n<tr><th>Operator</th><th>Written at</th><th>Used at</th></tr>\n";
    for culprit in &finding.places {
        let [label, file, uses] = [&culprit.label, &culprit.file, &culprit.uses.join(", ")].map(|text| escape(text));
        html += &format!("<tr><td><code>{label}</code></td><td>{file}:{}</td><td>{uses}</td></tr>\n", culprit.line);
    }
    html += "</table>\n";
    if let Some(picture) = &finding.picture {
        let data = STANDARD.encode(picture);
        html += &format!("<p><img alt=\"{}\" src=\"data:image/png;base64,{data}\"></p>\n", escape(&finding.message));
    }
    if let Some(name) = recording {
        let link = percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
        html += &format!("<p>The editor opens <a href=\"{link}\">{}</a> at this frame.</p>\n", escape(name));
    }
    html + "</section>\n"
}
