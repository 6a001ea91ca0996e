/* What cgame.c and ui.c share: the renderer's structs, and a little text handling. */

typedef float Vec[3];

typedef struct {
    int type, effects, model;
    Vec lighting_origin;
    float shadow_plane;
    Vec axes[3];
    int is_scaled;
    Vec origin;
    int frame;
    Vec old_origin;
    int old_frame;
    float back_lerp;
    int skin_number, skin, shader;
    unsigned char color[4];
    float texture_offset[2], shader_time, radius, rotation;
} Drawable;

typedef struct {
    int x, y, width, height;
    float fov_x, fov_y;
    Vec origin, axes[3];
    int time, flags;
    char area_mask[32], text[256];
} View;

typedef struct {
    char names[11264];
    int capabilities[10], width, height, rest[5];
} Display;

typedef struct {
    int handle, changes;
    float value;
    int integer;
    char text[256];
} Cvar;

void print(const char *);
void fill(void *, int, int);
float sine(float);
float cosine(float);
void register_cvar(Cvar *, const char *, const char *, int);
void update_cvar(Cvar *);
void command_word(int, char *, int);
void describe_display(Display *);
int register_model(const char *);
int register_shader(const char *);
void clear_scene(void);
void add_drawable(Drawable *);
void render_scene(View *);

static int equal(const char *a, const char *b);
static void append(char *to, const char *text);
static void face(Vec *axes, float degrees);
static void start_view(View *view, int time);
