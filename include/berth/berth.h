// Berth's C API: devices, tensors, models and single ops. berth.hpp wraps it for C++.
//
// Errors     A function that can fail returns null on success, and otherwise an error that the caller destroys. After
//            a failure it has written to none of its results.
// Ownership  What a function hands back through a `T**` belongs to the caller, who passes it to `T_destroy`. That
//            accepts null. Handles may be destroyed in any order: each keeps alive what it needs, the context included.
//            A `const T*` belongs to the handle that it came from.
// Threads    Any thread may use any handle, and many may at once, as long as none destroys it meanwhile.
// Null       Where a handle is null, a function that can fail does, and any other returns -1, 0 or null.
#ifndef BERTH_BERTH_H_
#define BERTH_BERTH_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BERTH_API __attribute__((visibility("default")))
#define BERTH_FALLIBLE BERTH_API __attribute__((warn_unused_result)) berth_error*

typedef struct berth_error berth_error;
typedef struct berth_context berth_context;
typedef struct berth_device berth_device;
typedef struct berth_tensor berth_tensor;
typedef struct berth_cancellation berth_cancellation;
typedef struct berth_model berth_model;
typedef struct berth_signature berth_signature;
typedef struct berth_op berth_op;
typedef struct berth_kernel berth_kernel;

// Such as "0.1.0".
BERTH_API const char* berth_version(void);

// Errors ------------------------------------------------------------------------------------------------------------

typedef enum berth_code {
  BERTH_OK = 0,                   // The code of a null error.
  BERTH_INVALID_ARGUMENT = 1,     // The input breaks a rule.
  BERTH_NOT_FOUND = 2,            // A file, device, signature or op that was named does not exist.
  BERTH_DATA_LOSS = 3,            // A file is truncated or corrupt.
  BERTH_UNIMPLEMENTED = 4,        // The input is valid, and Berth cannot run it.
  BERTH_RESOURCE_EXHAUSTED = 5,   // Memory or another limit ran out.
  BERTH_FAILED_PRECONDITION = 6,  // An object is in the wrong state.
  BERTH_SYSTEM = 7,               // The operating system refused.
  BERTH_INTERNAL = 8,             // A bug in Berth.
  BERTH_CANCELLED = 9,            // The caller asked for the call to stop.
} berth_code;

BERTH_API berth_code berth_error_code(const berth_error* error);
// What failed.
BERTH_API const char* berth_error_summary(const berth_error* error);
// What to do next.
BERTH_API const char* berth_error_advice(const berth_error* error);
// Both, on two lines.
BERTH_API const char* berth_error_message(const berth_error* error);
// For a kernel to return. `advice` may be null.
BERTH_API berth_error* berth_error_create(berth_code code, const char* summary, const char* advice);
BERTH_API void berth_error_destroy(berth_error* error);

// Contexts and devices ----------------------------------------------------------------------------------------------

// Zero selects the default of each option.
typedef struct berth_context_options {
  size_t struct_size;  // sizeof(berth_context_options), so that later versions can add options.
  // How many threads compute, the caller's among them. By default, one for each core that the process may use.
  int32_t thread_count;
  // How many CPU devices share those threads. By default, what BERTH_CPU_DEVICES says, or else one.
  int32_t cpu_device_count;
} berth_context_options;

// Opens the machine's devices. `options` may be null. Contexts share nothing, so most programs want one.
BERTH_FALLIBLE berth_context_create(const berth_context_options* options, berth_context** context);
BERTH_API void berth_context_destroy(berth_context* context);

// A device stays valid while its context, or any tensor, model, op or kernel of that context, has not been destroyed.
BERTH_API size_t berth_context_device_count(const berth_context* context);
// Null if there are not so many. The first is "cpu:0".
BERTH_API const berth_device* berth_context_device(const berth_context* context, size_t index);
// Takes "cpu:1", and TensorFlow's forms, such as "/device:CPU:1".
BERTH_FALLIBLE berth_context_find_device(const berth_context* context, const char* name, const berth_device** device);

// "cpu:1" has the type "cpu" and the id 1.
BERTH_API const char* berth_device_name(const berth_device* device);
BERTH_API const char* berth_device_type(const berth_device* device);
BERTH_API int32_t berth_device_id(const berth_device* device);
// For people to read.
BERTH_API const char* berth_device_description(const berth_device* device);
// Whether the program can read and write the addresses of the device's tensors.
BERTH_API bool berth_device_shares_host_memory(const berth_device* device);

// Tensors -----------------------------------------------------------------------------------------------------------
//
// A tensor is dense and row-major. Berth never writes to one after making it. The caller may, whenever no call is
// reading it, and the next call sees the change.

// A bool is one byte, 0 or 1. An element narrower than a byte takes a whole byte, whose other bits are zero.
typedef enum berth_dtype {
  BERTH_NO_DTYPE = 0,
  BERTH_BOOL = 1,
  BERTH_INT8 = 2,
  BERTH_INT16 = 3,
  BERTH_INT32 = 4,
  BERTH_INT64 = 5,
  BERTH_UINT8 = 6,
  BERTH_UINT16 = 7,
  BERTH_UINT32 = 8,
  BERTH_UINT64 = 9,
  BERTH_FLOAT16 = 10,
  BERTH_BFLOAT16 = 11,
  BERTH_FLOAT32 = 12,
  BERTH_FLOAT64 = 13,
  BERTH_COMPLEX64 = 14,
  BERTH_COMPLEX128 = 15,
  BERTH_FLOAT8_E3M4 = 16,
  BERTH_FLOAT8_E4M3 = 17,
  BERTH_FLOAT8_E4M3B11FNUZ = 18,
  BERTH_FLOAT8_E4M3FN = 19,
  BERTH_FLOAT8_E4M3FNUZ = 20,
  BERTH_FLOAT8_E5M2 = 21,
  BERTH_FLOAT8_E5M2FNUZ = 22,
  BERTH_FLOAT8_E8M0FNU = 23,
  BERTH_FLOAT6_E2M3FN = 24,
  BERTH_FLOAT6_E3M2FN = 25,
  BERTH_FLOAT4_E2M1FN = 26,
  BERTH_INT2 = 27,
  BERTH_INT4 = 28,
  BERTH_UINT2 = 29,
  BERTH_UINT4 = 30,
} berth_dtype;

// As NumPy names it, such as "float32". Null if there is no such type.
BERTH_API const char* berth_dtype_name(berth_dtype dtype);
// The bytes that one element takes.
BERTH_API size_t berth_dtype_size(berth_dtype dtype);

// Copies the `size` bytes of host memory at `data` to a new tensor, which must be of just that size.
BERTH_FALLIBLE berth_tensor_create(const berth_device* device, berth_dtype dtype, const int64_t* shape, int32_t rank,
                                   const void* data, size_t size, berth_tensor** tensor);
BERTH_FALLIBLE berth_tensor_zeros(const berth_device* device, berth_dtype dtype, const int64_t* shape, int32_t rank,
                                  berth_tensor** tensor);

typedef void (*berth_deleter)(void* user_data);

// Makes a tensor of the caller's own memory, which may lie at any address of the device. `deleter`, unless it is null,
// is called once, on any thread, when Berth no longer uses the memory. It is not called if this fails.
BERTH_FALLIBLE berth_tensor_wrap(const berth_device* device, berth_dtype dtype, const int64_t* shape, int32_t rank,
                                 const void* data, size_t size, berth_deleter deleter, void* user_data,
                                 berth_tensor** tensor);

// A second handle to the same memory.
BERTH_FALLIBLE berth_tensor_share(const berth_tensor* tensor, berth_tensor** shared);
// A tensor with memory of its own on `device`, which may be the same device or one of another context.
BERTH_FALLIBLE berth_tensor_copy(const berth_tensor* tensor, const berth_device* device, berth_tensor** copy);
BERTH_API void berth_tensor_destroy(berth_tensor* tensor);

BERTH_API const berth_device* berth_tensor_device(const berth_tensor* tensor);
BERTH_API berth_dtype berth_tensor_dtype(const berth_tensor* tensor);
BERTH_API int32_t berth_tensor_rank(const berth_tensor* tensor);
BERTH_API const int64_t* berth_tensor_shape(const berth_tensor* tensor);
BERTH_API size_t berth_tensor_byte_size(const berth_tensor* tensor);

// A device may return a tensor before it has filled it. These two wait for that, and report it if the work failed.
// The address of the elements on the tensor's device.
BERTH_FALLIBLE berth_tensor_data(const berth_tensor* tensor, void** data);
// Copies the elements to host memory of just their size.
BERTH_FALLIBLE berth_tensor_read(const berth_tensor* tensor, void* destination, size_t size);

// DLPack ------------------------------------------------------------------------------------------------------------
//
// Neither direction copies. Include dlpack.h for what is inside these structs.

struct DLManagedTensorVersioned;
struct DLManagedTensor;

// The array must be row-major. If this succeeds, Berth calls the deleter of `managed` when it no longer uses the
// memory. A tensor in host memory goes to "cpu:0".
BERTH_FALLIBLE berth_tensor_from_dlpack(const berth_context* context, struct DLManagedTensorVersioned* managed,
                                        berth_tensor** tensor);
// Waits until the tensor is filled. Its memory stays valid until the deleter of `*managed` is called, whatever else is
// destroyed. Memory that arrived read-only leaves read-only.
BERTH_FALLIBLE berth_tensor_to_dlpack(const berth_tensor* tensor, struct DLManagedTensorVersioned** managed);

// The same, for libraries that use the struct from before DLPack 1.0. That cannot describe read-only memory.
BERTH_FALLIBLE berth_tensor_from_unversioned_dlpack(const berth_context* context, struct DLManagedTensor* managed,
                                                    berth_tensor** tensor);
BERTH_FALLIBLE berth_tensor_to_unversioned_dlpack(const berth_tensor* tensor, struct DLManagedTensor** managed);

// Cancellation ------------------------------------------------------------------------------------------------------
//
// Calls that were given a cancellation fail with BERTH_CANCELLED soon after it is cancelled, and so do later ones.

BERTH_FALLIBLE berth_cancellation_create(berth_cancellation** cancellation);
BERTH_API void berth_cancellation_destroy(berth_cancellation* cancellation);
// Safe in a signal handler.
BERTH_API void berth_cancellation_cancel(berth_cancellation* cancellation);
BERTH_API bool berth_cancellation_is_cancelled(const berth_cancellation* cancellation);

// From now on SIGINT cancels `cancellation`, and then goes to the program's own handler if there is one. Passing
// null, or destroying `cancellation`, ends this. It holds for the whole process, so leave it to one thread.
BERTH_API void berth_cancel_on_interrupt(berth_cancellation* cancellation);

// Models ------------------------------------------------------------------------------------------------------------

// Zero selects the default of each option.
typedef struct berth_model_options {
  size_t struct_size;  // sizeof(berth_model_options).
  // The default signature. If null, it is "serving_default", or else the first by name.
  const char* signature;
  // Where the model's summaries go, as event files for TensorBoard. If null, they are dropped.
  const char* log_folder;
  // Treats subnormal floats as zero, which on many cores is quicker where they occur.
  bool flush_subnormals;
  // Spreads the work over the context's devices, as the model was sharded or pinned to them. Otherwise all of it runs
  // on the model's device. The outputs are on that device either way.
  bool follows_placement;
} berth_model_options;

// `path` is a SavedModel's folder, a frozen graph, a jax.export file, or StableHLO text or bytecode. `options` may be
// null.
BERTH_FALLIBLE berth_model_load(const berth_device* device, const char* path, const berth_model_options* options,
                                berth_model** model);
BERTH_API void berth_model_destroy(berth_model* model);

BERTH_API const berth_device* berth_model_device(const berth_model* model);

// What the user should know about how the model was loaded, such as that a device which it names is absent.
BERTH_API size_t berth_model_warning_count(const berth_model* model);
BERTH_API const berth_error* berth_model_warning(const berth_model* model, size_t index);

// A signature is one way to call a model. They are sorted by name.
BERTH_API size_t berth_model_signature_count(const berth_model* model);
BERTH_API const berth_signature* berth_model_signature(const berth_model* model, size_t index);
// The default one if `name` is null.
BERTH_FALLIBLE berth_model_find_signature(const berth_model* model, const char* name,
                                          const berth_signature** signature);

typedef struct berth_tensor_spec {
  const char* name;
  berth_dtype dtype;
  int32_t rank;          // -1 if any rank will do.
  const int64_t* shape;  // -1 for a size that differs from call to call.
} berth_tensor_spec;

BERTH_API const char* berth_signature_name(const berth_signature* signature);
BERTH_API size_t berth_signature_input_count(const berth_signature* signature);
BERTH_API size_t berth_signature_output_count(const berth_signature* signature);
BERTH_API const berth_tensor_spec* berth_signature_input(const berth_signature* signature, size_t index);
BERTH_API const berth_tensor_spec* berth_signature_output(const berth_signature* signature, size_t index);

// Takes one tensor for each input, in order, and fills `outputs` with tensors that share memory with nothing else.
// Inputs may be on any device. The model is compiled for shapes that it has not seen lately.
// Calls that change the model's variables take turns, and a call that fails or is cancelled changes none.
// `cancellation` may be null.
BERTH_FALLIBLE berth_signature_run(const berth_signature* signature, berth_tensor* const* inputs, size_t input_count,
                                   berth_tensor** outputs, size_t output_count, const berth_cancellation* cancellation);

// Single ops --------------------------------------------------------------------------------------------------------

typedef enum berth_attribute_kind {
  BERTH_ATTRIBUTE_BOOL = 1,    // In `integer`.
  BERTH_ATTRIBUTE_INT = 2,     // In `integer`.
  BERTH_ATTRIBUTE_DTYPE = 3,   // In `integer`.
  BERTH_ATTRIBUTE_FLOAT = 4,   // In `real`.
  BERTH_ATTRIBUTE_STRING = 5,  // In `string`.
  BERTH_ATTRIBUTE_INTS = 6,    // In `ints` and `int_count`.
} berth_attribute_kind;

typedef struct berth_attribute {
  const char* name;
  berth_attribute_kind kind;
  int64_t integer;
  double real;
  const char* string;
  const int64_t* ints;
  size_t int_count;
} berth_attribute;

// `name` is that of a StableHLO or CHLO op without its dialect, such as "add", or one that a kernel is registered
// under. The attributes are copied.
BERTH_FALLIBLE berth_op_create(const berth_device* device, const char* name, const berth_attribute* attributes,
                               size_t attribute_count, berth_op** op);
BERTH_API void berth_op_destroy(berth_op* op);

// Runs a registered kernel if one accepts the call. Otherwise runs the generated one, which is compiled the first time
// that the device sees this op with these attributes, shapes and types. The rest is as for berth_signature_run.
BERTH_FALLIBLE berth_op_run(const berth_op* op, berth_tensor* const* inputs, size_t input_count, berth_tensor** outputs,
                            size_t output_count, const berth_cancellation* cancellation);

// Valid until the kernel returns.
typedef struct berth_kernel_call {
  const berth_device* device;
  const char* op_name;
  const berth_attribute* attributes;
  size_t attribute_count;
  berth_tensor* const* inputs;  // On `device`. Not the kernel's to change or destroy.
  size_t input_count;
  berth_tensor** outputs;  // All null at first. Berth takes over what the kernel puts here, even if it fails.
  size_t output_count;
  const berth_cancellation* cancellation;  // May be null.
} berth_kernel_call;

// Fills every output with a new handle on the device, or declines the call by filling none. Several threads may be in
// it at once. It may run ops; its own op then passes it by.
typedef berth_error* (*berth_kernel_function)(void* user_data, const berth_kernel_call* call);

// Until `*kernel` is destroyed, `function` is offered each berth_op_run of this op on this device, ahead of the kernels
// that were registered earlier. If Berth has such an op, it checks the inputs beforehand and the outputs afterwards.
// `deleter`, unless it is null, is called once the kernel is destroyed and no longer running, but not if this fails.
BERTH_FALLIBLE berth_kernel_register(const berth_device* device, const char* op_name, berth_kernel_function function,
                                     berth_deleter deleter, void* user_data, berth_kernel** kernel);
BERTH_API void berth_kernel_destroy(berth_kernel* kernel);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // BERTH_BERTH_H_
