//! The Quake 3 usercmd wire codec and its server-side path.
