//! Files that earlier releases stored, and files that are damaged in every way.

mod frozen;
mod hostile;
mod library;
mod readers;
mod samples;
