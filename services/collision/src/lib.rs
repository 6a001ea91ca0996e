//! Quake 3 BSP collision and entity linking, bit-exact to the engines.
