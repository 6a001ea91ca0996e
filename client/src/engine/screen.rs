//! The screen that the modules believe in.

use super::{ClientEngine, MONO, Phase};
use qvm_syscalls::abi::DisplayConfig;
use qvm_syscalls::services::{Display, Served};
use qvm_syscalls::{Guest, ModuleKind, exports::cgame};

/// Enough that no module starts to economise.
const FREE_BYTES: i32 = 64 << 20;

impl<R, S> Display for ClientEngine<R, S> {
    /// A cgame that is loading gets to draw its progress, from within its own call.
    fn update_screen(guest: &mut dyn Guest<Self>) -> Served {
        let engine = guest.service();
        let is_loading =
            engine.catalog.module() == ModuleKind::Cgame && engine.phase == Phase::Loading;
        if !is_loading || engine.is_updating_screen {
            return Ok(());
        }
        engine.is_updating_screen = true;
        let draw = cgame::draw_active_frame(engine.time, MONO, false);
        let outcome = guest.call(draw);
        guest.service().is_updating_screen = false;
        outcome.map(drop)
    }

    fn display_config(&mut self, config: &mut DisplayConfig) -> Served {
        let [width, height] = self.screen_size;
        *config = DisplayConfig {
            max_texture_size: 2048,
            num_texture_units: 2,
            color_bits: 32,
            depth_bits: 24,
            stencil_bits: 8,
            vid_width: width.into(),
            vid_height: height.into(),
            window_aspect: f32::from(width) / f32::from(height),
            ..DisplayConfig::default()
        };
        Ok(())
    }

    fn memory_remaining(&mut self) -> Served<i32> {
        Ok(FREE_BYTES)
    }
}
