//! Allocates the buffers that hold whole images.

/// Returns a vector of `len` zeros.
///
/// On Linux a large one asks for huge pages, as NumPy's arrays do. Faulting a photo's memory in by
/// pages of 4 kB takes about as long as decoding the photo.
pub(crate) fn zeros<T: bytemuck::Pod>(len: usize) -> Vec<T> {
    let values = bytemuck::zeroed_vec(len);
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(bytemuck::cast_slice(&values));
    values
}

/// Advises the kernel to back `bytes` with huge pages, as far as whole ones fit. It may decline.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the system call has no safe wrapper")]
fn ask_for_huge_pages(bytes: &[u8]) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let aligned = bytes.get(bytes.as_ptr().align_offset(HUGE_PAGE_BYTES)..);
    if let Some(pages) = aligned.filter(|pages| pages.len() >= HUGE_PAGE_BYTES) {
        let len = pages.len() - pages.len() % HUGE_PAGE_BYTES;
        // SAFETY: The range lies within `bytes`, and this advice changes no contents.
        unsafe { libc::madvise(pages.as_ptr().cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
    }
}
