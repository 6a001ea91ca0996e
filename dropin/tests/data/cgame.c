/* A cgame that follows its player from behind, and uses a trap of every sort on the way.
 * The console command `divide` makes it fault. */

#include "client.h"

enum { INIT, SHUTDOWN, CONSOLE_COMMAND, DRAW_FRAME };
enum { PLAYER = 1, SPRITE = 2, SOLID = 1, MARK_POINTS = 64, MARK_PIECES = 8 };

typedef struct {
    int number, type, flags, path[3];
    Vec origin, velocity;
    int turn[3];
    Vec angles;
    int rest[34];
} Entity;

typedef struct {
    int flags, ping, time;
    char area_mask[32];
    struct {
        int movement[5];
        Vec origin;
        int gap[27], client, weapon, weapon_state;
        Vec angles;
        int rest[76];
    } player;
    int entity_count;
    Entity entities[256];
    int command_count, last_command;
} Snapshot;

typedef struct {
    int offsets[1024];
    char text[16000];
    int length;
} Strings;

typedef struct {
    int is_all_solid, starts_solid;
    float fraction;
    Vec end;
    int rest[8];
} Hit;

typedef struct {
    Vec origin, axes[3];
} Tag;

typedef struct {
    Vec point;
    float texture[2];
    unsigned char color[4];
} Corner;

typedef struct {
    int first, count;
} Piece;

void add_command(const char *);
void update_screen(void);
void load_collision(const char *);
void trace(Hit *, float *, float *, float *, float *, int, int);
int mark_fragments(int, Vec *, float *, int, Vec *, int, Piece *);
void move_sound(int, float *);
void place_listener(int, float *, Vec *, int);
void load_world(const char *);
void add_polygon(int, int, Corner *);
void add_light(float *, float, float, float, float);
int find_tag(Tag *, int, int, int, float, const char *);
void read_strings(Strings *);
void latest_snapshot(int *, int *);
int read_snapshot(int, Snapshot *);
int read_server_command(int);
void choose_weapon(int, float);

static Snapshot snapshot;
static Cvar distance;
static int legs, torso, white, last_command, is_loaded, zero;

static void load(void);
static void draw(int time);

int vmMain(int command, int first, int second) {
    char word[32];
    switch (command) {
    case INIT:
        last_command = second;
        load();
        return 0;
    case SHUTDOWN:
        print("cgame says goodbye\n");
        return 0;
    case CONSOLE_COMMAND:
        command_word(0, word, sizeof word);
        return equal(word, "divide") ? 1 / zero : 0;
    case DRAW_FRAME:
        if (is_loaded) draw(first);
        return 0;
    }
    return -1;
}

/* Cuts an info string at each backslash, and gives the field after the one that is `key`. */
static char *value_of(char *info, const char *key) {
    char *end = info;
    for (; *end; end++)
        if (*end == '\\') *end = 0;
    while (info < end && !equal(info, key))
        while (*info++) {}
    while (*info++) {}
    return info;
}

static void load(void) {
    static Strings strings;
    static char map[128];

    read_strings(&strings);
    append(map, "maps/");
    append(map, value_of(strings.text + strings.offsets[0], "mapname"));
    append(map, ".bsp");
    load_collision(map);
    /* The engine calls vmMain from inside this. */
    update_screen();
    load_world(map);
    legs = register_model("models/players/sarge/lower.md3");
    torso = register_model("models/players/sarge/upper.md3");
    white = register_shader("white");
    register_cvar(&distance, "cg_distance", "80", 0);
    add_command("divide");
    is_loaded = 1;
}

static void copy(float *to, float *from) {
    to[0] = from[0], to[1] = from[1], to[2] = from[2];
}

/* A square on the floor. */
static void draw_shadow(float *origin) {
    static Vec down = {0, 0, -40};
    Vec square[4], points[MARK_POINTS];
    Piece pieces[MARK_PIECES];
    Corner corners[MARK_POINTS];
    int i, count;

    for (i = 0; i < 4; i++) {
        copy(square[i], origin);
        square[i][0] += i < 2 ? -16 : 16;
        square[i][1] += i == 1 || i == 2 ? 16 : -16;
        square[i][2] -= 20;
    }
    fill(points, 0, sizeof points);
    count = mark_fragments(4, square, down, MARK_POINTS, points, MARK_PIECES, pieces);
    fill(corners, 0, sizeof corners);
    for (i = 0; i < MARK_POINTS; i++) {
        copy(corners[i].point, points[i]);
        corners[i].point[2] += 1;
        corners[i].color[1] = corners[i].color[3] = 255;
    }
    for (i = 0; i < count; i++) add_polygon(white, pieces[i].count, corners + pieces[i].first);
}

static void draw_player(float *origin, float yaw, int time) {
    Drawable part;
    Tag waist;

    fill(&part, 0, sizeof part);
    part.model = legs;
    part.frame = part.old_frame = 100 + time / 50 % 10;
    copy(part.origin, origin);
    face(part.axes, yaw);
    add_drawable(&part);
    find_tag(&waist, legs, part.frame, part.frame, 0, "tag_torso");
    part.model = torso;
    part.origin[2] += waist.origin[2];
    add_drawable(&part);
    draw_shadow(origin);
}

static void draw_entity(Entity *entity, int time) {
    Drawable sprite;

    move_sound(entity->number, entity->origin);
    if (entity->type == PLAYER) {
        draw_player(entity->origin, entity->angles[1], time);
        return;
    }
    fill(&sprite, 0, sizeof sprite);
    sprite.type = SPRITE;
    sprite.shader = white;
    sprite.radius = 6;
    sprite.color[entity->number % 3] = sprite.color[3] = 255;
    copy(sprite.origin, entity->origin);
    add_drawable(&sprite);
}

static void obey_server(int number) {
    char word[1024];
    if (!read_server_command(number)) return;
    command_word(0, word, sizeof word);
    if (!equal(word, "print")) return;
    command_word(1, word, sizeof word);
    print(word);
}

static void draw(int time) {
    static Vec mins = {-4, -4, -4}, maxs = {4, 4, 4};
    float *origin = snapshot.player.origin;
    int i, number, snapshot_time;
    Vec behind;
    View view;
    Hit hit;

    latest_snapshot(&number, &snapshot_time);
    if (!read_snapshot(number, &snapshot)) return;
    while (last_command < snapshot.last_command) obey_server(++last_command);
    choose_weapon(snapshot.player.weapon, 1);
    update_cvar(&distance);

    start_view(&view, time);
    face(view.axes, snapshot.player.angles[1]);
    for (i = 0; i < 3; i++) behind[i] = origin[i] - distance.value * view.axes[0][i];
    behind[2] += 40;
    trace(&hit, origin, behind, mins, maxs, 0, SOLID);
    copy(view.origin, hit.end);
    place_listener(snapshot.player.client, view.origin, view.axes, 0);

    draw_player(origin, snapshot.player.angles[1], time);
    for (i = 0; i < snapshot.entity_count; i++) draw_entity(&snapshot.entities[i], time);
    add_light(origin, 150, 1, 0.5f, 0.25f);
    render_scene(&view);
}

#include "client_helpers.h"
