//! Time per expression, by sampling. The code only stores a number as it goes, so it runs at its usual speed.

use loops::SiteId;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_micros(100);
const IDLE: u32 = u32::MAX;

struct Shared {
    mark: AtomicU32,
    seconds: Mutex<BTreeMap<SiteId, f64>>,
}

pub(crate) struct Profiler(Arc<Shared>);

impl Profiler {
    /// The sampling thread ends when this is dropped.
    pub fn start() -> Profiler {
        let shared = Arc::new(Shared { mark: IDLE.into(), seconds: Mutex::default() });
        let watched = Arc::downgrade(&shared);
        std::thread::spawn(move || {
            while let Some(shared) = watched.upgrade() {
                let start = Instant::now();
                std::thread::sleep(INTERVAL);
                let site = shared.mark.load(Relaxed);
                if site != IDLE
                    && let Ok(mut seconds) = shared.seconds.lock()
                {
                    *seconds.entry(SiteId::from_u32(site)).or_default() += start.elapsed().as_secs_f64();
                }
            }
        });
        Profiler(shared)
    }

    pub fn mark(&self) -> &AtomicU32 {
        &self.0.mark
    }

    pub fn pause(&self) {
        self.0.mark.store(IDLE, Relaxed);
    }

    pub fn take(&self) -> BTreeMap<SiteId, f64> {
        self.0.seconds.lock().map(|mut seconds| std::mem::take(&mut *seconds)).unwrap_or_default()
    }
}
