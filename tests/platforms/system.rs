//! Reading the files in `KINERIG_PLATFORM_FILES`, and printing. On WebAssembly `run.mjs` does both.

#[cfg(not(target_arch = "wasm32"))]
mod imp {
    pub fn read(name: &str) -> Vec<u8> {
        let folder = std::env::var_os("KINERIG_PLATFORM_FILES").expect("`.ci/platforms` runs this test");
        std::fs::read(std::path::Path::new(&folder).join(name)).expect(name)
    }

    pub fn print(line: &str) {
        println!("{line}");
    }
}

#[cfg(target_arch = "wasm32")]
#[allow(unsafe_code)]
mod imp {
    #[link(wasm_import_module = "system")]
    unsafe extern "C" {
        /// Gives the file's size, and copies it if it has room.
        fn read_file(name: *const u8, length: usize, bytes: *mut u8, room: usize) -> usize;
        fn print_line(text: *const u8, length: usize);
    }

    pub fn read(name: &str) -> Vec<u8> {
        // SAFETY: a binding, which stays within the two slices.
        let read = |bytes: &mut [u8]| unsafe { read_file(name.as_ptr(), name.len(), bytes.as_mut_ptr(), bytes.len()) };
        let mut bytes = vec![0; read(&mut [])];
        read(&mut bytes);
        bytes
    }

    pub fn print(line: &str) {
        // SAFETY: a binding, which only reads the text.
        unsafe { print_line(line.as_ptr(), line.len()) };
    }
}

pub use imp::{print, read};
