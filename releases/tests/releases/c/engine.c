/* qvm behind an engine's VM_Create and VM_Call, with the engines' way of handling errors.
 *
 *     cc engine.c $(pkg-config --cflags --libs qvm) -o engine
 *     ./engine qagame.qvm COMMAND...
 *
 * Gives the module each command in turn, and starts it afresh after an error. */

#include <qvm.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

enum { G_PRINT = 0, G_ERROR = 1, G_ARGV = 9, BOTLIB_USER_COMMAND = 211 };
enum { GAME_CLIENT_THINK = 7, MAX_CLIENTS = 64 };

static QvmInstance *game;

/* The main loop's place for errors, and the innermost trap's. */
static jmp_buf abort_frame;
static jmp_buf *trap_frame;

/* A jump must not cross the library. In a trap, this ends the call and lets VM_Call go on. */
static _Noreturn void Com_Error(const char *message) {
    if (trap_frame) {
        qvm_abort(game, message);
        longjmp(*trap_frame, 1);
    }
    printf("ERROR: %s\n", message);
    longjmp(abort_frame, 1);
}

static int32_t VM_Call(int32_t command, int32_t argument) {
    int32_t result;
    if (qvm_call(game, command, &argument, 1, &result) != QVM_STATUS_OK)
        Com_Error(qvm_last_error());
    return result;
}

/* The engine's own dispatcher, as it serves a native module: pointers are host addresses. */
static intptr_t SV_GameSystemCalls(intptr_t *args) {
    switch (args[0]) {
    case G_PRINT:
        fputs((const char *)args[1], stdout);
        return 0;
    case G_ERROR:
        Com_Error((const char *)args[1]);
    case G_ARGV:
        snprintf((char *)args[2], (size_t)args[3], "argument %d\n", (int)args[1]);
        return 0;
    case BOTLIB_USER_COMMAND:
        return VM_Call(GAME_CLIENT_THINK, (int32_t)args[1]);
    default:
        Com_Error("this engine does not have that trap");
    }
}

static intptr_t on_trap(QvmInstance *instance, void *user, intptr_t *args) {
    (void)user;
    if (qvm_translate(instance, args, MAX_CLIENTS) != QVM_STATUS_OK)
        return 0;
    jmp_buf here, *outer = trap_frame;
    volatile intptr_t result = 0;
    trap_frame = &here;
    if (!setjmp(here))
        result = SV_GameSystemCalls(args);
    trap_frame = outer;
    return result;
}

static QvmStatus VM_Create(const void *file, size_t length) {
    QvmConfig *config = NULL;
    QvmModule *module = NULL;
    QvmStatus status = qvm_config_new(&config);
    if (!status) status = qvm_config_set(config, "max-memory-bytes", "134217728");
    if (!status) status = qvm_config_set(config, "interruptible", "true");
    if (!status) status = qvm_module_load(file, length, config, &module);
    if (!status) status = qvm_instance_new(module, on_trap, NULL, &game);
    if (!status) status = qvm_set_timeout(game, 60000);
    qvm_module_free(module);
    qvm_config_free(config);
    return status;
}

int main(int argc, char **argv) {
    static char file[16 << 20];
    FILE *input = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!input) {
        fputs("usage: engine FILE.qvm COMMAND...\n", stderr);
        return 2;
    }
    size_t length = fread(file, 1, sizeof file, input);
    fclose(input);
    if (VM_Create(file, length) != QVM_STATUS_OK) {
        fprintf(stderr, "%s: %s\n", argv[1], qvm_last_error());
        return 1;
    }

    static int next = 2;
    if (setjmp(abort_frame))
        qvm_reset(game);
    while (next < argc)
        printf("result %d\n", VM_Call(atoi(argv[next++]), 0));
    qvm_instance_free(game);
    return 0;
}
