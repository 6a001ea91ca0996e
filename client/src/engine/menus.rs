//! What only a ui asks of its client.

use super::{Engine, Phase};
use bstr::BStr;
use qvm_server::internal::Flags;
use qvm_syscalls::Text;
use qvm_syscalls::abi::ClientState;
use qvm_syscalls::services::{Cvars, MenuCvars, Menus, Served};

const MAX_INFO_BYTES: usize = 1023;

impl Phase {
    /// The engines' `connstate_t`.
    fn number(self) -> i32 {
        match self {
            Self::Disconnected => 1,
            Self::Loading => 6,
            Self::Playing => 8,
        }
    }
}

impl MenuCvars for Engine {
    fn value(&mut self, name: &BStr) -> Served<f32> {
        Ok(self.cvars.float(name))
    }

    fn set_value(&mut self, name: &BStr, value: f32) -> Served {
        let decimals = if value.fract() == 0.0 { 0 } else { 6 };
        self.cvars
            .assign(name, format!("{value:.decimals$}").as_bytes())
    }

    fn reset(&mut self, name: &BStr) -> Served {
        self.cvars.set(name, None)
    }

    fn create(&mut self, name: &BStr, default: &BStr, flags: i32) -> Served {
        self.cvars.register(None, name, default, flags)
    }

    fn info_string(&mut self, flags: i32, info: &mut Text) -> Served {
        info.set(
            self.cvars
                .info_string(Flags::from_module(flags), MAX_INFO_BYTES),
        );
        Ok(())
    }
}

impl Menus for Engine {
    fn client_state(&mut self, state: &mut ClientState) -> Served {
        state.conn_state = self.phase.number();
        Ok(())
    }

    fn config_string(&mut self, index: i32, value: &mut Text) -> Served<bool> {
        let found = usize::try_from(index).map(|index| self.connection.config_string(index));
        let found = found.unwrap_or_default();
        value.set(found);
        Ok(!found.is_empty())
    }

    fn cd_key(&mut self, key: &mut Text, _ignored_size: i32) -> Served {
        key.set("");
        Ok(())
    }

    fn set_cd_key(&mut self, _key: &[u8]) -> Served {
        Ok(())
    }

    /// There is no key to check, and a menu that is told so shows nothing else.
    fn verify_cd_key(&mut self, _key: &BStr, _checksum: Option<&BStr>) -> Served<bool> {
        Ok(true)
    }
}
