/* Loads the drop-in as a Windows engine does, three times over. Each level ends in an error inside a
 * trap, which shuts the game down, unloads it and leaves by a longjmp that unwinds. */
#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum { GAME_SHUTDOWN = 1, GAME_RUN_FRAME = 8 };
enum {
    G_PRINT = 0, G_ERROR = 1, G_CVAR_SET = 5, G_CVAR_VARIABLE_INTEGER_VALUE = 6,
    G_CVAR_VARIABLE_STRING_BUFFER = 7, G_ARGC = 8, G_FS_FOPEN_FILE = 10, G_FS_READ = 11, G_TRACE = 24,
};

typedef intptr_t Call(intptr_t, ...);

static HMODULE library;
static Call *vm_main;
static jmp_buf abort_frame;
static char module[4096];
static size_t module_length;

/* Makes the system grow the stack, which it does only within the thread's stated bounds. */
static int use_stack(void) {
    volatile char bytes[300000];
    NT_TIB *thread = (NT_TIB *)NtCurrentTeb();
    bytes[0] = 1;
    assert((char *)thread->StackLimit <= bytes && bytes < (char *)thread->StackBase);
    return bytes[0];
}

static intptr_t serve(intptr_t number, intptr_t *args) {
    switch (number) {
    case G_PRINT:
        return fputs((char *)args[0], stdout), 0;
    case G_ERROR:
    case G_CVAR_SET:
        printf("ERROR: %s\n", (char *)args[0]);
        vm_main(GAME_SHUTDOWN, 0, 0, 0);
        FreeLibrary(library);
        longjmp(abort_frame, 1);
    case G_CVAR_VARIABLE_INTEGER_VALUE:
        return strcmp((char *)args[0], "sv_maxclients") ? 0 : 8;
    case G_CVAR_VARIABLE_STRING_BUFFER:
        return *(char *)args[1] = 0;
    case G_ARGC:
        return use_stack();
    case G_FS_FOPEN_FILE:
        *(int *)args[1] = !strcmp((char *)args[0], "vm/qagame.qvm");
        return *(int *)args[1] ? (intptr_t)module_length : -1;
    case G_FS_READ:
        return memcpy((void *)args[0], module, args[1]), 0;
    case G_TRACE:
        return printf("trace %d %d\n", (int)args[5], (int)args[6]), 0;
    }
    return 0;
}

static intptr_t system_call(intptr_t number, ...) {
    intptr_t args[7];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 7; i++)
        args[i] = va_arg(list, intptr_t);
    va_end(list);
    return serve(number, args);
}

static void level(const char *path) {
    if (setjmp(abort_frame)) {
        use_stack();
        return;
    }
    assert((library = LoadLibraryA(path)));
    vm_main = (Call *)(void *)GetProcAddress(library, "vmMain");
    ((void (*)(Call *))(void *)GetProcAddress(library, "dllEntry"))(system_call);
    printf("result %d\n", (int)vm_main(GAME_RUN_FRAME, 0, 0, 0));
    vm_main(GAME_RUN_FRAME, 1, 0, 0);
    assert(!"the error returned");
}

int main(int count, char **arguments) {
    assert(count >= 3);
    module_length = fread(module, 1, sizeof module, fopen(arguments[2], "rb"));
    for (int i = 0; i < 3; i++)
        level(arguments[1]);
    return 0;
}
