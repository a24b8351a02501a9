//! The nodes that share the store, and this node's pools.

use maud::{Markup, html};
use scheduled_runtime::{NodeStatus, Pool};

use crate::error::HttpError;
use crate::ui::layout::Layout;
use crate::ui::links::link;
use crate::ui::viewer::Viewer;
use crate::ui::{components, format};

pub(super) async fn show(viewer: Viewer) -> Result<Markup, HttpError> {
    let nodes = viewer.admin.scheduler.nodes().await;
    let content = html! {
        div.heading { h1 { "Nodes and pools" } }
        div #nodes data-live {
            section.card.flush {
                h2 { "Nodes" }
                @match nodes {
                    Err(error) => (components::error_banner(&error.to_string())),
                    Ok(_) if viewer.admin.scheduler.node_name().is_none() => (components::empty_state("This process runs alone", &html! {
                        "It has no store, so its jobs and your changes last until it restarts."
                    })),
                    Ok(nodes) => table.stacked {
                        thead { tr { th { "Node" } th { "Last heartbeat" } th { "Started" } } }
                        tbody { @for node in &nodes { (node_row(node, &viewer)) } }
                    },
                }
            }
            section.card.flush {
                h2 { "Pools in this process" }
                table.stacked {
                    thead { tr { th { "Pool" } th { "Load" } th.number { "Running" } th.number { "Waiting" } } }
                    tbody { @for pool in viewer.admin.scheduler.pools() { (pool_row(&pool)) } }
                }
                @if viewer.admin.scheduler.node_name().is_some() {
                    small { "Stored jobs wait in the store, and are not counted here. " a href="jobs?order=next_run" { "See what is overdue" } }
                }
            }
        }
    };
    Ok(Layout { title: "Nodes and pools", section: "nodes", refresh: ("nodes", 2), notice: None }
        .render(&viewer, &content))
}

fn node_row(node: &NodeStatus, viewer: &Viewer) -> Markup {
    html! {
        tr {
            td.wide { bdi.name { (node.name()) } @if node.is_this_node() { " " span.badge.note { "this node" } } }
            td data-label="Last heartbeat" { (viewer.relative_and_absolute(node.last_heartbeat())) }
            td data-label="Started" { (viewer.relative_and_absolute(node.started_at())) }
        }
    }
}

fn pool_row(pool: &Pool) -> Markup {
    let (active, waiting) = (pool.active(), pool.waiting());
    html! {
        tr {
            td.wide {
                a.name href=(link("jobs", &[("pool", pool.name())])) { bdi { (pool.name()) } }
                @if active >= pool.size() { " " span.badge.warn { "full" } }
            }
            td.wide.middle { progress max=(pool.size()) value=(active) aria-label={ "Load of " (pool.name()) } {} }
            td.number data-label="Running" { (format::number(active)) " of " (format::number(pool.size())) }
            td.number data-label="Waiting" { span.overdue[waiting > 0] { (format::number(waiting)) } }
        }
    }
}
