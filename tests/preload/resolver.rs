//! A library for `LD_PRELOAD` that replaces `getaddrinfo`, so that no query leaves the process.
//!
//! It needs `unsafe`, so it is no part of the package: `outages.rs` compiles it with `rustc`.

use std::ffi::{CStr, c_char, c_int, c_void};

const EAI_NONAME: c_int = -2;
const EAI_AGAIN: c_int = -3;
const RTLD_NEXT: isize = -1;

type Lookup =
    unsafe extern "C" fn(*const c_char, *const c_char, *const c_void, *mut c_void) -> c_int;

unsafe extern "C" {
    fn dlsym(handle: isize, symbol: *const c_char) -> Lookup;
}

/// # Safety
///
/// The arguments are those of the C function, and `name` is not null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn getaddrinfo(
    name: *const c_char,
    service: *const c_char,
    hints: *const c_void,
    result: *mut c_void,
) -> c_int {
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let is_down = std::path::Path::new("resolver-down").exists();
    if name.starts_with(b"servfail") || is_down && !name.starts_with(b"pinned") {
        return EAI_AGAIN;
    }
    if name.starts_with(b"missing") {
        return EAI_NONAME;
    }
    unsafe {
        dlsym(RTLD_NEXT, c"getaddrinfo".as_ptr())(c"127.0.0.1".as_ptr(), service, hints, result)
    }
}
