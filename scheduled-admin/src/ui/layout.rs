//! The header, navigation and footer around every page.

use maud::{DOCTYPE, Markup, html};

use super::viewer::Viewer;

const SECTIONS: [(&str, &str); 3] = [("jobs", "Jobs"), ("timeline", "Timeline"), ("nodes", "Nodes and pools")];

pub(crate) struct Layout<'a> {
    pub(crate) title: &'a str,
    /// The entry of the navigation that the page belongs to.
    pub(crate) section: &'a str,
    /// The URL from which the script reloads the elements marked `data-live`, and the seconds between reloads.
    pub(crate) refresh: (&'a str, u32),
    pub(crate) notice: Option<Markup>,
}

impl Layout<'_> {
    pub(crate) fn render(self, viewer: &Viewer, content: &Markup) -> Markup {
        let (scheduler, zone) = (&viewer.admin.scheduler, viewer.zone.iana_name().unwrap_or("UTC"));
        document(
            self.title,
            &html! {
                a.skip href="#main" { "Skip to content" }
                header.top {
                    a.brand href="jobs" { (brand()) }
                    nav aria-label="Sections" {
                        @for (page, label) in SECTIONS {
                            a href=(page) aria-current=[(page == self.section).then_some("page")] { (label) }
                        }
                    }
                    div.session {
                        @if !viewer.may_change() { span.badge { "read-only" } }
                        select #viewer-zone aria-label="Show times in this zone" { option { (zone) } }
                        @if viewer.admin.auth.key().is_some() {
                            form method="post" action="sign-out" { button.quiet { "Sign out" } }
                        }
                    }
                }
                main #main data-source=(self.refresh.0) data-seconds=(self.refresh.1) {
                    div #stale role="alert" {}
                    div #condition data-live {
                        @if scheduler.is_shut_down() {
                            p.banner.bad { strong { "Shut down." } " This process starts no more runs." }
                        } @else if scheduler.is_in_standby() {
                            p.banner.warn { strong { "In standby." } " No job fires in this process, unless you run it." }
                        }
                    }
                    div #notice role="status" { @if let Some(notice) = self.notice { (notice) } }
                    (content)
                }
                footer {
                    span #as-of data-live { "As of " (viewer.time(viewer.now)) }
                    label hidden { input #live type="checkbox" checked; " Keep up to date" }
                    a href="api/openapi.json" { "API" }
                }
            },
        )
    }
}

/// A page with no navigation: the sign-in form, or an error.
pub(crate) fn standalone(title: &str, content: &Markup) -> Markup {
    document(title, &html! { main.lone { p.brand { (brand()) } div.card { (content) } } })
}

fn brand() -> Markup {
    html! { img src="icon.svg" alt="" width="22" height="22"; "scheduled" }
}

fn document(title: &str, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · scheduled" }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="dashboard.css";
                script type="module" src="dashboard.js" {}
            }
            body { (body) }
        }
    }
}
