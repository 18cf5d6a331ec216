//! The runtime's exports, for the classes in `src/` alone.
//!
//! Those check every name, index and length before they call, and pass only handles that are alive. A parameter that
//! is a reference or a `Box` is such a handle, and one called `request` is the length of a request to serve.

mod assets;
mod character;
mod crowd;
mod description;
mod ground;
mod host;
mod rig;
mod state;
