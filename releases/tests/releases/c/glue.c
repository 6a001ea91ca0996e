/* An engine around the lines that docs/embedding-c.md shows for qvm_engine.h. It gives the module
 * on standard input each command in turn, and restarts it after an error. */

#include <setjmp.h>
#include <stdarg.h>

enum { ERR_DROP = 1, G_ERROR = 1 };
static void Com_Error(int code, const char *format, ...);

/* vm.c, with a `QvmEngineVm qvm` in vm_t */
#define QVM_ENGINE_IMPLEMENTATION
#include <qvm_engine.h>

typedef struct { QvmEngineVm qvm; uint8_t *dataBase; uint32_t dataMask; } vm_t;
typedef struct { int integer; } cvar_t;

static vm_t game;
static jmp_buf abort_frame;

static cvar_t *Cvar_Get(const char *name, const char *value, int flags) {
    static cvar_t cvar;
    cvar.integer = atoi(value);
    return &cvar;
}

static void FS_FreeFile(void *file) { free(file); }

static void VM_Create(vm_t *vm, const char *name, void *file, size_t length,
                      intptr_t (*systemCalls)(intptr_t *)) {
    /* VM_Create, once the file has been read */
    vm->qvm.system_call = systemCalls;
    vm->qvm.max_clients = strcmp(name, "qagame") ? NULL : &Cvar_Get("sv_maxclients", "8", 0)->integer;
    QvmStatus status = qvm_engine_create(&vm->qvm, name, file, length, NULL);
    FS_FreeFile(file);
    if (status != QVM_STATUS_OK)
        Com_Error(ERR_DROP, "%s: %s", name, qvm_last_error());
    vm->dataBase = vm->qvm.base;
    vm->dataMask = vm->qvm.mask;
}

static int32_t VM_Call(vm_t *vm, int32_t command, const int32_t *args, size_t count) {
    int32_t result;
    result = qvm_engine_call(&vm->qvm, command, args, count);   /* VM_Call */
    return result;
}

static void VM_Restart(vm_t *vm) {
    qvm_reset(vm->qvm.instance);                                /* VM_Restart */
}

static void VM_Free(vm_t *vm) {
    qvm_engine_free(&vm->qvm);                                  /* VM_Free */
}

static void Com_Error(int code, const char *format, ...) {
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    qvm_engine_error(code, text);   /* Com_Error: format the text into a local buffer, and then this */
    printf("ERROR: %s\n", text);
    longjmp(abort_frame, 1);
}

static intptr_t SV_GameSystemCalls(intptr_t *args) {
    if (args[0] == G_ERROR)
        Com_Error(ERR_DROP, "%s", game.dataBase + (args[1] & game.dataMask));
    abort();
}

int main(int argc, char **argv) {
    static int next = 1;
    char *file = malloc(4096);
    VM_Create(&game, "qagame", file, fread(file, 1, 4096, stdin), SV_GameSystemCalls);
    if (setjmp(abort_frame))
        VM_Restart(&game);
    while (next < argc)
        printf("result %d\n", VM_Call(&game, atoi(argv[next++]), NULL, 0));
    VM_Free(&game);
    return 0;
}
