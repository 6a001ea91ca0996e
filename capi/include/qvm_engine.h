/* qvm behind a Quake 3 engine's VM_Create and VM_Call, for all three modules. MIT OR Apache-2.0.
 *
 * Define QVM_ENGINE_IMPLEMENTATION in one source file before including this, after the engine's
 * own headers. Use it from one thread. docs/embedding-c.md shows the lines that an engine needs. */

#ifndef QVM_ENGINE_H
#define QVM_ENGINE_H

#include "qvm.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One running module. It must stay at one address from qvm_engine_create to qvm_engine_free. */
typedef struct QvmEngineVm {
    /* Set these two first. The trap function gets guest addresses, as from the engine's own VM,
     * once every buffer and string has been checked. */
    intptr_t (*system_call)(intptr_t *args);
    /* Where the server's client limit is. Null for cgame and ui. */
    const int *max_clients;

    /* Guest address A is at base + (A & mask). */
    uint8_t *base;
    uint32_t mask;
    QvmInstance *instance;
} QvmEngineVm;

/* Starts "qagame", "cgame" or "ui" from a file's bytes, which are copied. `options` is null, or has
 * names and values for qvm_config_set in turn and then a null. If the file and the options are those
 * of the last such module, its compiled code is used again. On failure, see qvm_last_error. */
QvmStatus qvm_engine_create(QvmEngineVm *vm, const char *module, const void *file, size_t length,
                            const char *const *options);

/* Calls vmMain. A fault is raised as the engine's error, and so does not return. */
int32_t qvm_engine_call(QvmEngineVm *vm, int32_t command, const int32_t *args, size_t count);

/* Ends a module, but keeps its compiled code. With the option "cache", that is also saved. */
void qvm_engine_free(QvmEngineVm *vm);

/* Frees the compiled code that is being kept. */
void qvm_engine_forget_modules(void);

/* Call this in Com_Error, once the text is formatted and before anything else is done. Outside a
 * trap it returns. Inside one it ends the module's call, and Com_Error is then called again from
 * qvm_engine_call, with the same code and text. */
void qvm_engine_error(int code, const char *text);

#ifdef __cplusplus
}
#endif

#endif

#if defined(QVM_ENGINE_IMPLEMENTATION) && !defined(QVM_ENGINE_IMPLEMENTED)
#define QVM_ENGINE_IMPLEMENTED

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How an error is raised, and the code for a module's own fault. */
#ifndef QVM_ENGINE_RAISE
#define QVM_ENGINE_RAISE(code, text) Com_Error(code, "%s", text)
#endif
#ifndef QVM_ENGINE_FAULT
#define QVM_ENGINE_FAULT ERR_DROP
#endif

/* A trap that is being served. Traps nest, within one module and between them. */
typedef struct QvmEngineTrap {
    jmp_buf leave;
    QvmInstance *instance;
} QvmEngineTrap;

static QvmEngineTrap *qvm_engine_innermost;

/* The engine's error, on its way out of a trap. */
static struct {
    bool is_pending;
    int code;
    char text[4096];
} qvm_engine_raised;

/* The last module of each kind, with its options and its file as one key. */
static struct QvmEngineKept {
    const char *name;
    QvmModule *module;
    char *key;
    size_t key_length;
} qvm_engine_kept[] = {{"qagame", NULL, NULL, 0}, {"cgame", NULL, NULL, 0}, {"ui", NULL, NULL, 0}};

enum { QVM_ENGINE_KINDS = sizeof qvm_engine_kept / sizeof *qvm_engine_kept };

static intptr_t qvm_engine_serve(QvmInstance *instance, void *user, intptr_t *args) {
    const QvmEngineVm *vm = (const QvmEngineVm *)user;
    QvmEngineTrap *const outer = qvm_engine_innermost;
    QvmEngineTrap trap;
    intptr_t result;

    trap.instance = instance;
    if (setjmp(trap.leave)) {
        qvm_engine_innermost = outer;
        return 0;
    }
    qvm_engine_innermost = &trap;
    result = vm->system_call(args);
    qvm_engine_innermost = outer;
    return result;
}

void qvm_engine_error(int code, const char *text) {
    if (!qvm_engine_innermost)
        return;
    qvm_engine_raised.is_pending = true;
    qvm_engine_raised.code = code;
    snprintf(qvm_engine_raised.text, sizeof qvm_engine_raised.text, "%s", text);
    qvm_abort(qvm_engine_innermost->instance, text);
    longjmp(qvm_engine_innermost->leave, 1);
}

int32_t qvm_engine_call(QvmEngineVm *vm, int32_t command, const int32_t *args, size_t count) {
    /* A copy, since raising the error from inside an outer trap stores it again. */
    static char text[sizeof qvm_engine_raised.text];
    int32_t result = 0;
    int code = QVM_ENGINE_FAULT;
    if (vm->max_clients)
        qvm_set_max_clients(vm->instance, (uint16_t)*vm->max_clients);
    if (qvm_call(vm->instance, command, args, count, &result) == QVM_STATUS_OK)
        return result;
    if (qvm_engine_raised.is_pending) {
        qvm_engine_raised.is_pending = false;
        code = qvm_engine_raised.code;
        memcpy(text, qvm_engine_raised.text, sizeof text);
    } else {
        snprintf(text, sizeof text, "%s", qvm_last_error());
    }
    QVM_ENGINE_RAISE(code, text);
    return 0;
}

/* Each option with its NUL, a further NUL, and then the file. Null if there is no memory. */
static char *qvm_engine_key(const void *file, size_t length, const char *const *options,
                            size_t *key_length) {
    const char *const *option;
    char *key, *end;
    *key_length = 1 + length;
    for (option = options; *option; option++)
        *key_length += strlen(*option) + 1;
    key = end = (char *)malloc(*key_length);
    if (!key)
        return NULL;
    for (option = options; *option; option++) {
        strcpy(end, *option);
        end += strlen(*option) + 1;
    }
    *end++ = 0;
    if (length)
        memcpy(end, file, length);
    return key;
}

static QvmStatus qvm_engine_load(const char *module, const void *file, size_t length,
                                 const char *const *options, QvmModule **loaded) {
    QvmConfig *config;
    QvmStatus status = qvm_config_new(&config);
    if (status == QVM_STATUS_OK)
        status = qvm_config_set(config, "module", module);
    /* A name with no value is refused before the list can be overrun. */
    for (; status == QVM_STATUS_OK && *options; options += 2)
        status = qvm_config_set(config, options[0], options[1]);
    /* Only the checks are wanted, as the engine translates addresses itself. */
    if (status == QVM_STATUS_OK)
        status = qvm_config_set(config, "pointers", "checked");
    if (status == QVM_STATUS_OK)
        status = qvm_module_load(file, length, config, loaded);
    qvm_config_free(config);
    return status;
}

static void qvm_engine_forget(struct QvmEngineKept *kept) {
    qvm_module_free(kept->module);
    free(kept->key);
    kept->module = NULL;
    kept->key = NULL;
}

QvmStatus qvm_engine_create(QvmEngineVm *vm, const char *module, const void *file, size_t length,
                            const char *const *options) {
    static const char *const no_options[] = {NULL};
    struct QvmEngineKept once = {NULL, NULL, NULL, 0}, *kept = &once;
    QvmStatus status = QVM_STATUS_OK;
    size_t key_length, size;
    char *key;
    int kind;

    for (kind = 0; kind < QVM_ENGINE_KINDS; kind++)
        if (strcmp(module, qvm_engine_kept[kind].name) == 0)
            kept = &qvm_engine_kept[kind];
    options = options ? options : no_options;
    key = qvm_engine_key(file, length, options, &key_length);
    if (!key || !kept->key || kept->key_length != key_length || memcmp(kept->key, key, key_length)) {
        qvm_engine_forget(kept);
        status = qvm_engine_load(module, file, length, options, &kept->module);
    }
    free(kept->key);
    kept->key = key;
    kept->key_length = key_length;

    vm->instance = NULL;
    if (status == QVM_STATUS_OK)
        status = qvm_instance_new(kept->module, qvm_engine_serve, vm, &vm->instance);
    if (status != QVM_STATUS_OK || kept == &once)
        qvm_engine_forget(kept);
    if (status != QVM_STATUS_OK)
        return status;
    vm->base = (uint8_t *)qvm_memory(vm->instance, &size);
    vm->mask = (uint32_t)(size - 1);
    return QVM_STATUS_OK;
}

void qvm_engine_free(QvmEngineVm *vm) {
    int kind;
    qvm_instance_free(vm->instance);
    for (kind = 0; kind < QVM_ENGINE_KINDS; kind++)
        if (qvm_engine_kept[kind].module)
            qvm_module_save_code(qvm_engine_kept[kind].module);
    vm->instance = NULL;
    vm->base = NULL;
}

void qvm_engine_forget_modules(void) {
    int kind;
    for (kind = 0; kind < QVM_ENGINE_KINDS; kind++)
        qvm_engine_forget(&qvm_engine_kept[kind]);
}

#endif
