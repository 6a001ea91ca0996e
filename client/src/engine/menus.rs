//! What only a ui asks of its client.

use super::{ClientEngine, Phase};
use bstr::BStr;
use qvm_syscalls::Text;
use qvm_syscalls::abi::ClientState;
use qvm_syscalls::services::{Menus, Served};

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

impl<R, S> Menus for ClientEngine<R, S> {
    fn client_state(&mut self, state: &mut ClientState) -> Served {
        state.conn_state = self.phase.number();
        Ok(())
    }

    fn config_string(&mut self, index: i32, value: &mut Text) -> Served<bool> {
        let found = self
            .feed
            .config_strings()
            .get(index.cast_unsigned() as usize);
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
