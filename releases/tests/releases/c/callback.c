/* An engine around the callback and the lines of Com_Error that docs/embedding-c.md shows. It gives
 * the module on standard input each command in turn, and restarts it after an error. */

#include <assert.h>
#include <qvm.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

enum { G_ERROR = 1 };

static const struct { int integer; } sv_maxclients[] = {{8}};
static QvmInstance *game;
static jmp_buf *trap_frame;

static void Com_Error(const char *message) {
    /* From docs/embedding-c.md: */
    if (trap_frame) {
        qvm_abort(game, message);
        longjmp(*trap_frame, 1);
    }
    /* End of the documented lines. */
    printf("ERROR: %s\n", message);
    qvm_reset(game);
}

static intptr_t SV_GameSystemCalls(intptr_t *args) {
    jmp_buf here;
    assert(args[0] == G_ERROR);
    trap_frame = &here;
    if (!setjmp(here))
        Com_Error((const char *)args[1]);
    trap_frame = NULL;
    return 0;
}

/* From docs/embedding-c.md: */
static intptr_t on_trap(QvmInstance *vm, void *user, intptr_t *args) {
    if (qvm_translate(vm, args, sv_maxclients->integer) != QVM_STATUS_OK)
        return 0; /* The call ends with a fault. */
    return SV_GameSystemCalls(args);
}
/* End of the documented lines. */

int main(int argc, char **argv) {
    static char file[4096];
    size_t length = fread(file, 1, sizeof file, stdin);
    QvmConfig *config;
    QvmModule *module;
    assert(qvm_config_new(&config) == QVM_STATUS_OK);
    assert(qvm_module_load(file, length, config, &module) == QVM_STATUS_OK);
    assert(qvm_instance_new(module, on_trap, NULL, &game) == QVM_STATUS_OK);
    for (int next = 1; next < argc; next++) {
        int32_t result;
        if (qvm_call(game, atoi(argv[next]), NULL, 0, &result) == QVM_STATUS_OK)
            printf("result %d\n", result);
        else
            Com_Error(qvm_last_error());
    }
    return 0;
}
