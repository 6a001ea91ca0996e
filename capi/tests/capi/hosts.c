/* A host that loads the library, forks, and unloads it, all while the compiler is at work. */
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <qvm.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *library;
static char file[1 << 20];

#define CALL(name, ...) ((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__)

static int threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* Command 0 does much, and returns. Any other never does. */
static void run_until_threads(QvmInstance *instance, int count) {
    while (threads() < count) assert(CALL(qvm_call, instance, 0, NULL, 0, NULL) == QVM_STATUS_OK);
}

int main(int count, char **arguments) {
    QvmConfig *config;
    QvmModule *module;
    QvmInstance *instance, *timed;
    size_t length = fread(file, 1, sizeof file, stdin);
    assert(count == 2 && (library = dlopen(arguments[1], RTLD_NOW)));
    alarm(120);
    CALL(qvm_config_new, &config);
    assert(CALL(qvm_config_set, config, "interruptible", "true") == QVM_STATUS_OK);
    assert(CALL(qvm_module_load, file, length, config, &module) == QVM_STATUS_OK);
    CALL(qvm_config_free, config);
    assert(CALL(qvm_instance_new, module, NULL, NULL, &instance) == QVM_STATUS_OK);
    assert(CALL(qvm_instance_new, module, NULL, NULL, &timed) == QVM_STATUS_OK);
    assert(CALL(qvm_set_timeout, timed, 5) == QVM_STATUS_OK);
    run_until_threads(instance, 3);

    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        run_until_threads(instance, 2);
        assert(CALL(qvm_call, timed, 1, NULL, 0, NULL) == QVM_STATUS_FAULT);
    }
    CALL(qvm_instance_free, instance);
    CALL(qvm_instance_free, timed);
    CALL(qvm_module_free, module);
    assert(dlclose(library) == 0);
    assert(dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD));
    while (threads() > 1) usleep(1000);

    int status = 0;
    assert(child == 0 || waitpid(child, &status, 0) == child);
    return status != 0;
}
