//! The parts that the dashboard's pages are built from. They handle no route of their own.

pub(crate) mod charts;
pub(crate) mod components;
pub(crate) mod controls;
pub(crate) mod format;
pub(crate) mod layout;
pub(crate) mod links;
pub(crate) mod schedule_editor;
pub(crate) mod sign_in_form;
pub(crate) mod viewer;
