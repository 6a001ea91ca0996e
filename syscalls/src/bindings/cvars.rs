//! The cvar traps.

use crate::Text;
use crate::abi::VmCvar;
use crate::services::{Cvars, MenuCvars, Served, refused};
use bstr::BStr;
use qvm_console::{Cvar, CvarFlags, CvarHandle, CvarTable, info};

impl Cvars for CvarTable {
    fn register(
        &mut self,
        copy: Option<&mut VmCvar>,
        name: &BStr,
        default: &BStr,
        flags: i32,
    ) -> Served {
        let flags = CvarFlags::from_module(flags);
        let handle = self.declare(name, default, flags).map_err(refused)?;
        if let Some((copy, cvar)) = copy.zip(self.by_handle(handle)) {
            copy.handle = handle.0 as i32;
            refresh(copy, cvar);
        }
        Ok(())
    }

    #[inline]
    fn update(&mut self, copy: &mut VmCvar) -> Served {
        let handle = CvarHandle(copy.handle.cast_unsigned() as usize);
        let Some(cvar) = self.by_handle(handle) else {
            return Err(refused(format!("no cvar has the handle {}", copy.handle)));
        };
        if cvar.changes() != copy.modification_count {
            refresh(copy, cvar);
        }
        Ok(())
    }

    fn set(&mut self, name: &BStr, value: Option<&BStr>) -> Served {
        match value {
            Some(value) => self.assign(name, value).map_err(refused),
            None => self.reset(name),
        }
    }

    fn integer(&mut self, name: &BStr) -> Served<i32> {
        Ok(CvarTable::integer(self, name))
    }

    fn string(&mut self, name: &BStr, value: &mut Text) -> Served {
        value.set(self.text(name));
        Ok(())
    }
}

impl MenuCvars for CvarTable {
    fn value(&mut self, name: &BStr) -> Served<f32> {
        Ok(self.float(name))
    }

    fn set_value(&mut self, name: &BStr, value: f32) -> Served {
        let decimals = if value.fract() == 0.0 { 0 } else { 6 };
        let text = format!("{value:.decimals$}");
        self.assign(name, text).map_err(refused)
    }

    fn reset(&mut self, name: &BStr) -> Served {
        let Some(cvar) = self.get(name) else {
            return Ok(());
        };
        let default = cvar.default_value().to_owned();
        self.assign(name, default).map_err(refused)
    }

    fn create(&mut self, name: &BStr, default: &BStr, flags: i32) -> Served {
        self.register(None, name, default, flags)
    }

    fn info_string(&mut self, flags: i32, info: &mut Text) -> Served {
        let flags = CvarFlags::from_bits_retain(flags);
        info.set(CvarTable::info_string(self, flags, info::MAX_BYTES));
        Ok(())
    }
}

fn refresh(copy: &mut VmCvar, cvar: &Cvar) {
    let length = cvar.value().len().min(copy.string.len() - 1);
    copy.string.fill(0);
    copy.string[..length].copy_from_slice(&cvar.value()[..length]);
    copy.modification_count = cvar.changes();
    copy.value = cvar.float();
    copy.integer = cvar.integer();
}
