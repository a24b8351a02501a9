//! The admin through HTTP requests. `.ci/browser` tests the dashboard's script.

mod access;
mod api;
mod contract;
mod failed;
mod pages;
mod serving;
mod stored;
mod support;
