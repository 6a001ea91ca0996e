/* A ui whose one menu is a turning head over a coloured bar. */

#include "client.h"

enum { API_VERSION, INIT, SHUTDOWN, KEY, MOUSE, REFRESH, IS_FULLSCREEN, SET_MENU, CONSOLE_COMMAND };
enum { MAIN_MENU = 1, CATCH_KEYS = 2, NO_WORLD = 1 };

void set_catcher(int);
void set_color(float *);
void draw_picture(float, float, float, float, float, float, float, float, int);
float cvar_value(const char *);

static int head, white, is_open, frames;
static void draw(void);

int vmMain(int command, int first) {
    switch (command) {
    case API_VERSION:
        return 6;
    case INIT:
        head = register_model("models/players/sarge/head.md3");
        white = register_shader("white");
        register_cvar(0, "ui_redness", "0.75", 0);
        return 0;
    case SET_MENU:
        is_open = first == MAIN_MENU;
        set_catcher(is_open ? CATCH_KEYS : 0);
        return 0;
    case IS_FULLSCREEN:
        return is_open;
    case REFRESH:
        if (is_open) draw();
        return 0;
    }
    return 0;
}

static void draw(void) {
    View view;
    Drawable drawable;
    float color[4];

    start_view(&view, 0);
    fill(color, 0, sizeof color);
    color[3] = 1;
    set_color(color);
    draw_picture(0, 0, view.width, view.height, 0, 0, 1, 1, white);
    color[0] = cvar_value("ui_redness");
    set_color(color);
    draw_picture(10, view.height - 30, ++frames, 20, 0, 0, 1, 1, white);
    set_color(0);

    fill(&drawable, 0, sizeof drawable);
    drawable.model = head;
    drawable.origin[0] = 20;
    face(drawable.axes, 180 + 3 * frames);
    add_drawable(&drawable);
    view.flags = NO_WORLD;
    face(view.axes, 0);
    render_scene(&view);
}

#include "client_helpers.h"
