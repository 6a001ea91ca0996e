//! The Quake 3 search path over folders and pk3 archives.
