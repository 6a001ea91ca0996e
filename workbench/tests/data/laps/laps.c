/* A game that fails long after its mistake: the ninth lap is written past the end of `times`,
   over `racers`, and the last frame divides by that. Lines that tests stop at are marked. */

enum { INIT = 0, RUN_FRAME = 8, LAP_FRAMES = 40, LAST_FRAME = 400 };

typedef struct { int x, y; } Point;

void print(const char *);
void error(const char *);
void command_word(int, char *, int);
void locate_game_data(void *, int, int, void *, int);
void copy(void *, const void *, int);

struct { int times[8], racers; } race;
int frames, entities[256 * 64], clients[128 * 64];
float speed = 1.5f;
char word[16], *title = "laps";
Point start = {3, 4}, copied, assigned;

static void init(void);
static int run_frame(void);

int vmMain(int command) {
    if (command == INIT) init();                         /* entry */
    if (command == RUN_FRAME) run_frame();               /* frame */
    if (command == 100) error("gave up");                /* error */
    while (command == 101) frames++;                     /* spin */
    return 0;                                            /* leave */
}

static int scaled(int value, int factor) {
    int product;

    product = value * factor;                            /* multiply */
    return product;                                      /* return */
}

static void init(void) {
    int doubled;
    race.racers = 2;                                     /* first */
    doubled = scaled(21, race.racers);                   /* call */
    copy(&copied, &start, sizeof start);                 /* memcpy */
    assigned = start;                                    /* assign */
    command_word(0, word, sizeof word);                  /* trap */
    locate_game_data(entities, 64, 1024, clients, 512);
    if (doubled == 42 && speed > 0) print(title);
}

static void finish_lap(int lap) {
    if (lap <= 8)
        race.times[lap] = lap < 8 ? frames : 0;          /* mistake */
}

static int run_frame(void) {
    frames++;                                            /* count */
    if (frames % LAP_FRAMES == 0)                        /* test */
        finish_lap(frames / LAP_FRAMES - 1);             /* lap */
    if (frames == LAST_FRAME)                            /* last */
        return race.times[7] / race.racers;              /* divide */
    return 0;
}
