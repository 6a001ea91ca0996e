/* qvm: runs Quake 3 virtual machine modules. MIT OR Apache-2.0.
 *
 * A function that fails leaves its reason in qvm_last_error(). A module may be shared between
 * threads. An instance may be used by one thread at a time. */

#ifndef QVM_H
#define QVM_H

/* Generated in capi/ by `cbindgen -c cbindgen.toml -o include/qvm.h src/lib.rs`. */

#include <stddef.h>
#include <stdint.h>

/**
 * How many argument words follow the trap's number in a callback's array.
 */
#define QVM_TRAP_WORDS 16

/**
 * Trap numbers below this reach the callback. Any other is a fault.
 */
#define QVM_TRAP_NUMBERS 4096

/**
 * How a function ended. Later releases may add failures.
 */
typedef enum QvmStatus {
  /**
   * It succeeded.
   */
  QVM_STATUS_OK = 0,
  /**
   * The file is not a valid module, or is past a limit.
   */
  QVM_STATUS_REFUSED = 1,
  /**
   * The guest did something wrong, or ran out of fuel or time.
   */
  QVM_STATUS_FAULT = 2,
  /**
   * A trap callback called `qvm_abort`, or the runtime could not go on with the call.
   */
  QVM_STATUS_ABORTED = 3,
  /**
   * The two backends differed in lockstep.
   */
  QVM_STATUS_MISMATCH = 4,
  /**
   * An argument is wrong, or the function cannot be called now.
   */
  QVM_STATUS_MISUSE = 5,
  /**
   * The system refused memory, a thread or a file.
   */
  QVM_STATUS_SYSTEM = 6,
  /**
   * The library has a bug.
   */
  QVM_STATUS_INTERNAL = 7,
} QvmStatus;

/**
 * The choices that are fixed when a module is loaded.
 */
typedef struct QvmConfig QvmConfig;

/**
 * A module with its own guest memory.
 */
typedef struct QvmInstance QvmInstance;

/**
 * Verified code, whose compiled form all its instances share.
 */
typedef struct QvmModule QvmModule;

/**
 * Serves a trap. `args[0]` is its number, and `QVM_TRAP_WORDS` sign-extended words follow:
 * integers, float bits and guest addresses. For a standard trap, only as many as it takes are
 * the guest's. The option `pointers` can have its pointers checked and translated first. The guest
 * gets the low 32 bits of the result.
 *
 * It runs on the calling thread, but perhaps on another stack, with at least 2 MiB free. It must
 * return: neither `longjmp` nor an exception may leave it. Use `qvm_abort` to end the call.
 */
typedef ptrdiff_t (*QvmTrapCallback)(struct QvmInstance *instance, void *user, ptrdiff_t *args);

/**
 * A stretch of guest memory.
 */
typedef struct QvmBuffer {
  /**
   * Its guest address.
   */
  ptrdiff_t address;
  /**
   * Its size in bytes.
   */
  ptrdiff_t length;
} QvmBuffer;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Makes the default configuration: a Quake 3 qagame module on the JIT.
 *
 * # Safety
 * `config` must be writable.
 */
enum QvmStatus qvm_config_new(struct QvmConfig **config);

/**
 * Sets an option or a limit, such as `"backend"` to `"interp"` or `"max-memory-bytes"` to
 * `"16777216"`. `docs/options.md` lists them.
 *
 * # Safety
 * `config` must be live, and `name` and `value` must be strings.
 */
enum QvmStatus qvm_config_set(struct QvmConfig *config, const char *name, const char *value);

/**
 * Sets the dialect from the text of its TOML file, for an engine that has read or embedded that.
 * The option `"dialect"` takes a built-in name or the path of such a file. A mistake in the text
 * is named with its line.
 *
 * # Safety
 * `config` must be live, and `text` must have `length` bytes.
 */
enum QvmStatus qvm_config_describe_dialect(struct QvmConfig *config,
                                           const char *text,
                                           size_t length);

/**
 * Frees a configuration. Modules that were loaded with it are unaffected.
 *
 * # Safety
 * `config` must be null or live.
 */
void qvm_config_free(struct QvmConfig *config);

/**
 * Makes an instance, which compiles nothing. With a null `callback`, every trap is a fault.
 *
 * # Safety
 * `module` must be live, `callback` must accept `user`, and `instance` must be writable.
 */
enum QvmStatus qvm_instance_new(const struct QvmModule *module,
                                QvmTrapCallback callback,
                                void *user,
                                struct QvmInstance **instance);

/**
 * Frees an instance and its memory. From a trap callback, this aborts every active call, and the
 * instance lasts until the outermost returns.
 *
 * # Safety
 * `instance` must be null or live.
 */
void qvm_instance_free(struct QvmInstance *instance);

/**
 * Calls `vmMain` with a command and up to twelve arguments. `result` may be null.
 *
 * A trap callback may call this too. If that call fails, so does the one that made the trap.
 * After a failure the instance can be reset or called again.
 *
 * # Safety
 * `instance` must be live, `args` must have `count` words, and `result` must be null or writable.
 */
enum QvmStatus qvm_call(struct QvmInstance *instance,
                        int32_t command,
                        const int32_t *args,
                        size_t count,
                        int32_t *result);

/**
 * From a trap callback: once the callback returns, every active call ends with
 * `QVM_STATUS_ABORTED` and this message. An earlier failure in the same trap comes first.
 *
 * # Safety
 * `instance` must be live, and `message` must be null or a string.
 */
enum QvmStatus qvm_abort(struct QvmInstance *instance, const char *message);

/**
 * Puts guest memory back as it was when new, at the same address. Not for a trap callback.
 *
 * # Safety
 * `instance` must be live.
 */
enum QvmStatus qvm_reset(struct QvmInstance *instance);

/**
 * Gives the server's client limit, which sizes the game's client array where the option `pointers`
 * has that checked. It is 0 at first.
 *
 * # Safety
 * `instance` must be live.
 */
enum QvmStatus qvm_set_max_clients(struct QvmInstance *instance, uint16_t max_clients);

/**
 * Sets the fuel left, for a module loaded with `fuel`. Not for a trap callback.
 *
 * # Safety
 * `instance` must be live.
 */
enum QvmStatus qvm_set_fuel(struct QvmInstance *instance, uint64_t fuel);

/**
 * Makes each outermost call that lasts longer than this a fault, for a module loaded with
 * `interruptible`. 0 means no limit. Not for a trap callback.
 *
 * # Safety
 * `instance` must be live.
 */
enum QvmStatus qvm_set_timeout(struct QvmInstance *instance, uint32_t milliseconds);

/**
 * Starts a recording for `qvm replay`, of a module loaded with `canonical-nans`. Start it before
 * the first call. A null `path` ends it, and reports any error in writing. Not for a trap callback.
 *
 * An existing file is replaced only if it is empty, or is a recording that no other instance is
 * writing. Any other is `QVM_STATUS_SYSTEM`.
 *
 * # Safety
 * `instance` must be live, and `path` must be null or a string.
 */
enum QvmStatus qvm_record(struct QvmInstance *instance, const char *path);

/**
 * The host address of a guest buffer that will only be read. Address 0 is like any other.
 *
 * It is null if the length is negative or the buffer runs past the end of memory. In a trap
 * callback, the call then ends with `QVM_STATUS_FAULT` once the callback returns.
 *
 * # Safety
 * `instance` must be live.
 */
const void *qvm_readable(struct QvmInstance *instance, ptrdiff_t address, ptrdiff_t length);

/**
 * As `qvm_readable`, for a buffer that may be written. Lockstep and recording see what is written
 * to it until the guest next runs.
 *
 * # Safety
 * `instance` must be live.
 */
void *qvm_writable(struct QvmInstance *instance, ptrdiff_t address, ptrdiff_t length);

/**
 * As `qvm_readable`, for a string, which must end within memory.
 *
 * # Safety
 * `instance` must be live.
 */
const char *qvm_string(struct QvmInstance *instance, ptrdiff_t address);

/**
 * The host address of guest address 0, for an engine that masks addresses itself. It stays the same
 * for as long as the instance lives. `size`, unless null, gets the size: a power of two. Lockstep and
 * recording see only those writes that have been declared.
 *
 * # Safety
 * `instance` must be live, and `size` must be null or writable.
 */
void *qvm_memory(struct QvmInstance *instance,
                 size_t *size);

/**
 * Declares the buffers that the engine writes whenever it likes, replacing any earlier list.
 * Lockstep and recording compare them around every trap. Otherwise they cost nothing.
 *
 * # Safety
 * `instance` must be live, and `buffers` must have `count` items.
 */
enum QvmStatus qvm_keep(struct QvmInstance *instance,
                        const struct QvmBuffer *buffers,
                        size_t count);

/**
 * Checks every pointer of a standard trap, and replaces it in `args` by a host address, or by null
 * where the trap allows that. The array is then what a native module would have passed. Buffers
 * are declared as by `qvm_writable` and `qvm_keep`. `max_clients` sizes the game's client array.
 *
 * A bad buffer or an unknown trap fails as in `qvm_readable`, and leaves `args` as it was.
 *
 * # Safety
 * `instance` must be live, and `args` must be a trap callback's array.
 */
enum QvmStatus qvm_translate(struct QvmInstance *instance, ptrdiff_t *args, uint16_t max_clients);

/**
 * Loads and verifies a `.qvm` file's bytes, which are copied. `config` may be null.
 *
 * # Safety
 * `file` must have `length` bytes, `config` must be null or live, and `module` must be writable.
 */
enum QvmStatus qvm_module_load(const void *file,
                               size_t length,
                               const struct QvmConfig *config,
                               struct QvmModule **module);

/**
 * Frees a module. Its instances stay usable.
 *
 * # Safety
 * `module` must be null or live.
 */
void qvm_module_free(struct QvmModule *module);

/**
 * Puts a module's compiled code in its `cache`, which may take a second. Freeing the module and its
 * instances does that too, so this is for one that is kept until the process ends.
 *
 * # Safety
 * `module` must be null or live.
 */
enum QvmStatus qvm_module_save_code(const struct QvmModule *module);

/**
 * Why the latest failure on this thread happened, with the guest's backtrace if it has one. The
 * text lasts until the thread's next failure, and is never null.
 */
const char *qvm_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* QVM_H */
