//! Finds a folder for compiled code that no module can write, from the setting `qvm_cache`.

use crate::engine::{Ended, Engine};
use crate::folders::Folders;
use crate::launch::Launch;
use qvm_runtime::CodeCache;

/// If the folder is unfit, a line says why and there is no cache.
pub(crate) fn find(
    engine: Engine,
    launch: &Launch,
    setting: &str,
) -> Result<Option<CodeCache>, Ended> {
    let variable = |name: &str| launch.variable(name).map(Into::into);
    let Some(cache) = CodeCache::named(setting.as_ref(), variable) else {
        return Ok(None);
    };
    let folders = Folders::read(engine)?.open_to_modules();
    let is_open = folders.iter().any(|folder| cache.is_within(folder));
    let fitness = match is_open {
        true => Err("a module could write there".into()),
        false => cache.prepare().map_err(|error| error.to_string()),
    };
    let Err(cause) = fitness else {
        return Ok(Some(cache));
    };
    let folder = cache.folder();
    engine.print(&format!(
        "compiled code is not kept in {folder:?}: {cause}; qvm_cache takes another folder, or off"
    ))?;
    Ok(None)
}
