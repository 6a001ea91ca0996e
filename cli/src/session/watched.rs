//! What an instance and a replay have in common.

use qvm_runtime::{Instance, Module, Observer, Replay, Sampler};
use std::io;

/// An instance or a replay.
pub trait Watched {
    fn module(&self) -> &Module;
    fn observe(&mut self, observer: impl Observer + 'static);
    fn sampler(&self) -> Sampler;
}

macro_rules! watched {
    ($($type:ty $(where $state:ident)?),*) => {$(
        impl$(<$state>)? Watched for $type {
            fn module(&self) -> &Module {
                self.module()
            }
            fn observe(&mut self, observer: impl Observer + 'static) {
                self.observe(observer);
            }
            fn sampler(&self) -> Sampler {
                self.sampler()
            }
        }
    )*};
}
watched!(Instance<S> where S, Replay<io::BufReader<std::fs::File>>);
