//! The boundary with JavaScript, which only bytes cross.

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Copies a request to `target`.
    fn fill(target: *mut u8);
    safe fn receive(channel: u32, start: *const u8, length: usize);
}

#[derive(Clone, Copy)]
pub enum Channel {
    Answer,
    Printed,
    Panic,
}

pub fn send(channel: Channel, bytes: &[u8]) {
    receive(channel as u32, bytes.as_ptr(), bytes.len());
}

/// Answers the host's request, which has `length` bytes.
#[unsafe(no_mangle)]
extern "C" fn respond(length: usize) {
    std::panic::set_hook(Box::new(|panic| send(Channel::Panic, panic.to_string().as_bytes())));
    let mut request = vec![0; length];
    // SAFETY: the host writes as many bytes as it announced.
    unsafe { fill(request.as_mut_ptr()) };
    send(Channel::Answer, crate::answer(&request).to_string().as_bytes());
}
