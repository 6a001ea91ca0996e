/* Included last, as vmMain must be a module's first function. */

static int equal(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

static void append(char *to, const char *text) {
    while (*to) to++;
    while ((*to++ = *text++) != 0) {}
}

/* Upright axes, turned about the vertical. */
static void face(Vec *axes, float degrees) {
    float radians = degrees * 0.017453292f;
    fill(axes, 0, 3 * sizeof(Vec));
    axes[0][0] = axes[1][1] = cosine(radians);
    axes[0][1] = sine(radians);
    axes[1][0] = -axes[0][1];
    axes[2][2] = 1;
}

/* A view that fills the screen. */
static void start_view(View *view, int time) {
    static Display display;
    describe_display(&display);
    fill(view, 0, sizeof *view);
    view->width = display.width;
    view->height = display.height;
    view->fov_x = 90;
    view->fov_y = 74;
    view->time = time;
    clear_scene();
}
