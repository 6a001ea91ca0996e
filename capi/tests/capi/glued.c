/* An engine on qvm_engine.h, with a game and a menu that call each other. The module's vmMain
 * makes the trap that its command names, with its two arguments, and returns the result. */

#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

enum { ERR_FATAL, ERR_DROP, ERR_DISCONNECT };
static void Com_Error(int code, const char *format, ...);

#define QVM_ENGINE_IMPLEMENTATION
#include <qvm_engine.h>

enum { G_PRINT = 0, G_ERROR = 1, G_ARGC = 8, G_GET_SERVERINFO = 22, UI_ARGC = 10, TEXT = 4 };

static jmp_buf abort_frame;
static QvmEngineVm game, menu;
/* What the game is asked to do from inside the menu's trap. */
static int32_t nested[3];

static void Com_Error(int code, const char *format, ...) {
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    qvm_engine_error(code, text);
    printf("error %d: %.*s\n", code, (int)strcspn(text, "\n"), text);
    longjmp(abort_frame, 1);
}

static intptr_t game_trap(intptr_t *args) {
    char *pointer = (char *)game.base + (args[1] & game.mask);
    if (args[0] == G_PRINT)
        return puts(pointer), 0;
    if (args[0] == G_ERROR)
        Com_Error(ERR_DISCONNECT, "%s 100%%", pointer);
    if (args[0] == G_ARGC)
        return qvm_engine_call(&menu, UI_ARGC, NULL, 0);
    abort();
}

static intptr_t menu_trap(intptr_t *args) {
    assert(args[0] == UI_ARGC);
    return 1 + qvm_engine_call(&game, nested[0], nested + 1, 2);
}

/* Goes from the game to the menu, and back to the game for one trap. */
static void frame(int32_t trap, int32_t first, int32_t second) {
    nested[0] = trap, nested[1] = first, nested[2] = second;
    if (!setjmp(abort_frame))
        printf("result %d\n", qvm_engine_call(&game, G_ARGC, NULL, 0));
}

/* Restarts the game, and says whether that used the module that was kept. */
static bool is_reused(const char *file, size_t length, const char *const *options) {
    FILE *map;
    char path[64];
    long before, after;
    snprintf(path, sizeof path, "/tmp/perf-%s.map", getenv("PROCESS"));
    assert((map = fopen(path, "r")) && !fseek(map, 0, SEEK_END));
    before = ftell(map);
    qvm_engine_free(&game);
    assert(qvm_engine_create(&game, "qagame", file, length, options) == QVM_STATUS_OK);
    assert(!fseek(map, 0, SEEK_END));
    after = ftell(map);
    fclose(map);
    return after == before;
}

int main(void) {
    static char file[4096];
    static const int max_clients = 8;
    /* With these, each compilation adds to the perf map. */
    static const char *const listed[] = {"compilation", "eager", "perf-map", "true", NULL};
    static const char *const flat[] = {"compilation", "eager", "perf-map", "true",
                                       "frame-model", "flat",  NULL};
    static const char *const unfinished[] = {"backend", NULL};
    size_t length = fread(file, 1, sizeof file, stdin);

    game.system_call = game_trap, game.max_clients = &max_clients, menu.system_call = menu_trap;
    assert(qvm_engine_create(&game, "qagame", file, length, listed) == QVM_STATUS_OK);
    assert(qvm_engine_create(&menu, "ui", file, length, unfinished) == QVM_STATUS_MISUSE);
    assert(qvm_engine_create(&menu, "ui", file, 7, NULL) == QVM_STATUS_REFUSED);
    assert(qvm_engine_create(&menu, "ui", file, length, NULL) == QVM_STATUS_OK);

    frame(G_PRINT, TEXT, 0);
    frame(G_ERROR, TEXT, 0);
    frame(G_GET_SERVERINFO, TEXT, -1);
    frame(G_PRINT, TEXT, 0);

    assert(is_reused(file, length, listed));
    assert(!is_reused(file, length, flat));
    assert(is_reused(file, length, flat));
    *(char *)memchr(file, 'h', length) = 'j';
    assert(!is_reused(file, length, flat));
    frame(G_PRINT, TEXT, 0);

    qvm_engine_free(&game);
    qvm_engine_free(&menu);
    qvm_engine_forget_modules();
    return 0;
}
