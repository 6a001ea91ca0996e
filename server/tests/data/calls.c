/* Trap probe: a qagame module that prints what the memory, maths, cvar,
 * usercmd and file traps give back. It works in vmMain(0, ...), and expects
 * deflated.pk3 on the search path and a writable game folder. */

void t_print(const char *);
void t_register(void *, const char *, const char *, int);
void t_update(void *);
void t_set(const char *, const char *);
int t_integer(const char *);
void t_string(const char *, char *, int);
int t_open(const char *, int *, int);
int t_read(void *, int, int);
int t_write(const void *, int, int);
void t_close(int);
int t_seek(int, int, int);
void t_locate(void *, int, int, void *, int);
int t_botalloc(void);
void t_botfree(int);
void t_getcmd(int, void *);
void t_botcmd(int, void *);
void t_snap(int *);
int t_memset(void *, int, int);
int t_memcpy(void *, const void *, int);
int t_strncpy(char *, const char *, int);
/* Floats cross the boundary as bit patterns, so they are declared int here. */
int t_sin(int), t_cos(int), t_atan2(int, int), t_sqrt(int), t_floor(int), t_ceil(int);
void t_matrix(float *, float *, int *);
void t_angles(float *, int *, int *, int *);
void t_perpendicular(int *, float *);

static void run(void), think(int);

int vmMain(int command, int client)
{
    if (command == 0) run();
    if (command == 7) think(client);
    return 0;
}

static int ents[1024 * 129], clients[64 * 117];
static char line[400];
static int used;

static void str(const char *s) { while (*s) line[used++] = *s++; }
static void digits(unsigned u)
{
    if (u >= 16) digits(u >> 4);
    line[used++] = "0123456789abcdef"[u & 15];
}
static void hex(int n) { str(" "); digits(n); }
static void words(int *w, int n) { while (n--) hex(*w++); }
static void bytes(char *b, int n) { while (n--) hex(*b++ & 255); }
static void flush(void) { str("\n"); line[used] = 0; t_print(line); used = 0; }

static void memory(void)
{
    char b[8];
    str("memset"); hex(t_memset(b, 0x141, 8)); bytes(b, 8); flush();
    str("memcpy"); hex(t_memcpy(b + 1, "xyz", 2)); bytes(b, 8); flush();
    str("strncpy-pads"); hex(t_strncpy(b, "ab", 5) == (int)b); bytes(b, 8); flush();
    str("strncpy-cuts"); hex(t_strncpy(b, "uvwxyz0123", 6) == (int)b); bytes(b, 8); flush();
}

static void maths(void)
{
    static unsigned x[] = {0, 0x80000000, 1, 0x3dcccccd, 0x3f000000, 0xbf000000, 0xbe800000,
        0x3fc00000, 0x40200000, 0xc0200000, 0x3fc90fdb, 0x40490fdb, 0x43b40000,
        0xc47a3800, 0x4b000001, 0x4effffff, 0x501502f9};
    static float angles[][3] = {{0, 0, 0}, {0, 90, 0}, {-30, 200.5f, 10}, {89, -720.25f, 180}};
    static float units[][3] = {{0, 0, 1}, {0.6f, 0.8f, 0}, {0.48f, -0.6f, 0.64f}};
    static float m[] = {0.1f, 2, -3, 4.5f, 0.3f, 6, -7, 8, 0.7f};
    int out[9], i, n = sizeof x / 4;
    for (i = 0; i < n; i++) {
        str("x sin cos sqrt|x| floor ceil atan2(x,-0.5)"); hex(x[i]);
        hex(t_sin(x[i])); hex(t_cos(x[i])); hex(t_sqrt(x[i] & 0x7fffffff));
        hex(t_floor(x[i])); hex(t_ceil(x[i])); hex(t_atan2(x[i], x[5])); flush();
    }
    for (i = 0; i < n; i++) {
        out[0] = out[1] = out[2] = x[i];
        t_snap(out);
        str("snap"); hex(x[i]); hex(out[0]); flush();
    }
    for (i = 0; i < 4; i++) {
        t_angles(angles[i], out, out + 3, out + 6);
        str("angles"); words(out, 9); flush();
    }
    for (i = 0; i < 3; i++) {
        t_perpendicular(out, units[i]);
        str("perpendicular"); words(out, 3); flush();
    }
    t_matrix(m, m, out);
    str("matrix"); words(out, 9); flush();
}

static void cvars(void)
{
    static char *values[] = {"12.75", "12.75", "-3x", "", "1e3", 0};
    int v[68], i;
    char b[4];
    t_register(v, "probe_value", "7", 0);
    for (i = 0;; i++) {
        str("cvar"); words(v + 1, 3); str(" '"); str((char *)(v + 4)); str("'");
        t_string("probe_value", b, 4);
        hex(t_integer("PROBE_value")); str(" '"); str(b); str("'"); flush();
        if (i == 6) break;
        t_set("probe_value", values[i]);
        t_update(v);
    }
}

static void think(int client)
{
    int cmd[6];
    t_getcmd(client, cmd);
    str("  think"); hex(client); words(cmd, 6); flush();
}
static void usercmds(void)
{
    static int cmd[] = {500, 0x12345678, -1, 3, 0x7fffffff, 0x04808080};
    int client = t_botalloc();
    str("bot"); hex(client); flush();
    t_botcmd(client, cmd);
    cmd[0] = 100; /* older: this path has no time filter */
    t_botcmd(client, cmd);
    t_botfree(client);
    str("freed"); flush();
    cmd[0] = 900; /* stored, but nobody thinks */
    t_botcmd(client, cmd);
    think(client);
}

static void take(const char *label, int result, int f)
{
    char b[4];
    t_memset(b, 0xee, 4);
    str(label); hex(result); str(" read"); hex(t_read(b, 4, f)); bytes(b, 4); flush();
}
static void files(void)
{
    int f, n;
    n = t_open("probe/out.txt", &f, 1);
    str("write"); hex(n); hex(t_write("ABCDEFGHIJKLMNOP", 16, f)); flush();
    t_close(f);
    n = t_open("probe/out.txt", &f, 2);
    str("append"); hex(n); hex(t_write("QRSTUVWXYZ", 10, f)); flush();
    t_close(f);
    n = t_open("probe/out.txt", &f, 0);
    take("loose", n, f);
    take("from-start+10", t_seek(f, 10, 2), f);
    take("from-here+2", t_seek(f, 2, 0), f);
    take("from-end-2", t_seek(f, -2, 1), f);
    t_close(f);
    n = t_open("three.bin", &f, 0);
    take("packed", n, f);
    take("from-start+10", t_seek(f, 10, 2), f);
    take("from-here+2", t_seek(f, 2, 0), f);
    take("from-start+254", t_seek(f, 254, 2), f);
    t_close(f);
    f = 99;
    str("absent"); hex(t_open("absent", &f, 0)); hex(f); flush();
}

static void run(void)
{
    t_locate(ents, 64, 516, clients, 468);
    str("# begin"); flush();
    memory();
    maths();
    cvars();
    usercmds();
    files();
    str("# end"); flush();
}
