//! The numbers that an engine shares with every game of Quake 3's family.

macro_rules! constants {
    ($type:ty: $($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: $type = $value;)*
    };
}

constants! { i32:
    /// In `r.sv_flags`: no client is sent the entity.
    SVF_NOCLIENT = 0x1;
    /// In `r.sv_flags`: `r.single_client` has a bit for each client that is sent it.
    SVF_CLIENTMASK = 0x2;
    /// In `r.sv_flags`: it is a bot.
    SVF_BOT = 0x8;
    /// In `r.sv_flags`: it is sent wherever the client is.
    SVF_BROADCAST = 0x20;
    /// In `r.sv_flags`: a client that sees it also sees from its `s.origin2`.
    SVF_PORTAL = 0x40;
    /// In `r.sv_flags`: it is at `r.current_origin`, not at `s.origin`.
    SVF_USE_CURRENT_ORIGIN = 0x80;
    /// In `r.sv_flags`: only the client `r.single_client` is sent it.
    SVF_SINGLECLIENT = 0x100;
    /// In `r.sv_flags`: its client is not sent changes of the server info.
    SVF_NOSERVERINFO = 0x200;
    /// In `r.sv_flags`: it collides as a capsule.
    SVF_CAPSULE = 0x400;
    /// In `r.sv_flags`: every client but `r.single_client` is sent it.
    SVF_NOTSINGLECLIENT = 0x800;

    /// A cvar that is saved in the config.
    CVAR_ARCHIVE = 0x1;
    /// A cvar that is part of a client's userinfo.
    CVAR_USERINFO = 0x2;
    /// A cvar that is part of the server info.
    CVAR_SERVERINFO = 0x4;
    /// A cvar that a server imposes on its clients.
    CVAR_SYSTEMINFO = 0x8;
    /// A cvar that only the command line can set.
    CVAR_INIT = 0x10;
    /// A cvar whose change waits until it is registered again.
    CVAR_LATCH = 0x20;
    /// A cvar that only code can set.
    CVAR_ROM = 0x40;
    /// A cvar that the console has made.
    CVAR_USER_CREATED = 0x80;
    /// A cvar that is not saved.
    CVAR_TEMP = 0x100;
    /// A cvar that the console can change only with cheats on.
    CVAR_CHEAT = 0x200;
    /// A cvar that `cvar_restart` leaves alone.
    CVAR_NORESTART = 0x400;

    /// In a snapshot's flags: the last one was left out to keep to the client's rate.
    SNAPFLAG_RATE_DELAYED = 0x1;
    /// In a snapshot's flags: the client is not in the world yet.
    SNAPFLAG_NOT_ACTIVE = 0x2;
    /// In a snapshot's flags: this bit changes with each restart.
    SNAPFLAG_SERVERCOUNT = 0x4;
}

constants! { usize:
    /// The config string of the cvars with [`CVAR_SERVERINFO`].
    CS_SERVERINFO = 0;
    /// The config string of the cvars with [`CVAR_SYSTEMINFO`].
    CS_SYSTEMINFO = 1;
    /// The config string of the time of the coming restart. Later ones are the game's own affair.
    CS_WARMUP = 5;
    /// The config string before that of model 1, in Quake 3's game.
    CS_MODELS = 32;
    /// The config string before that of sound 1, in Quake 3's game.
    CS_SOUNDS = 288;
    /// The config string of player 0, in Quake 3's game.
    CS_PLAYERS = 544;
}
