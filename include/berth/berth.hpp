// Berth's C++20 API, a header-only wrapper of berth.h, which states each contract in full.
//
// Failures are thrown as berth::Error. Copies of a handle refer to one object, and keep alive whatever that needs.
#ifndef BERTH_BERTH_HPP_
#define BERTH_BERTH_HPP_

#include <berth/berth.h>

#include <complex>
#include <concepts>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

// The inner namespace keeps these names apart from those inside the library.
namespace berth {
inline namespace cpp {

class Error : public std::runtime_error {
 public:
  Error(berth_code code, const std::string& summary, const std::string& advice)
      : std::runtime_error(summary + "\n  advice: " + advice), code_(code), summary_(summary), advice_(advice) {}
  explicit Error(const berth_error* error)
      : Error(berth_error_code(error), berth_error_summary(error), berth_error_advice(error)) {}

  berth_code code() const { return code_; }
  const std::string& summary() const { return summary_; }
  const std::string& advice() const { return advice_; }

 private:
  berth_code code_;
  std::string summary_;
  std::string advice_;
};

// Takes over what a function of berth.h returned, and throws it unless it is null.
inline void Check(berth_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<berth_error, decltype(&berth_error_destroy)> owner(error, berth_error_destroy);
  throw Error(error);
}

// A parameter that takes a braced list as well as any contiguous range.
template <typename T>
struct List : std::span<const T> {
  using std::span<const T>::span;
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
  List(std::span<const T> items) : std::span<const T>(items) {}  // NOLINT(google-explicit-constructor)
};

// The element type that T stands for. Specialise it for your own 16- and 8-bit floats.
// clang-format off
template <typename T> inline constexpr berth_dtype kDtype = BERTH_NO_DTYPE;
template <> inline constexpr berth_dtype kDtype<bool> = BERTH_BOOL;
template <> inline constexpr berth_dtype kDtype<int8_t> = BERTH_INT8;
template <> inline constexpr berth_dtype kDtype<int16_t> = BERTH_INT16;
template <> inline constexpr berth_dtype kDtype<int32_t> = BERTH_INT32;
template <> inline constexpr berth_dtype kDtype<int64_t> = BERTH_INT64;
template <> inline constexpr berth_dtype kDtype<uint8_t> = BERTH_UINT8;
template <> inline constexpr berth_dtype kDtype<uint16_t> = BERTH_UINT16;
template <> inline constexpr berth_dtype kDtype<uint32_t> = BERTH_UINT32;
template <> inline constexpr berth_dtype kDtype<uint64_t> = BERTH_UINT64;
template <> inline constexpr berth_dtype kDtype<float> = BERTH_FLOAT32;
template <> inline constexpr berth_dtype kDtype<double> = BERTH_FLOAT64;
template <> inline constexpr berth_dtype kDtype<std::complex<float>> = BERTH_COMPLEX64;
template <> inline constexpr berth_dtype kDtype<std::complex<double>> = BERTH_COMPLEX128;
// clang-format on

template <typename T>
concept Element = kDtype<std::remove_cv_t<T>> != BERTH_NO_DTYPE;
template <typename Range>
concept Elements = std::ranges::contiguous_range<Range> && Element<std::ranges::range_value_t<Range>>;

namespace detail {

template <typename T>
class Handle {
 public:
  explicit Handle(std::shared_ptr<T> handle) : handle_(std::move(handle)) {}
  // For the functions of berth.h. It stays this object's.
  T* get() const { return handle_.get(); }

 protected:
  // Something that belongs to this handle, and so keeps it alive.
  template <typename Part>
  std::shared_ptr<const Part> PartOf(const Part* part) const {
    return {handle_, part};
  }

 private:
  std::shared_ptr<T> handle_;
};

// Calls a function of berth.h whose last parameter receives a new handle.
template <typename T, typename Create, typename... Arguments>
std::shared_ptr<T> Make(void (*destroy)(T*), Create create, Arguments... arguments) {
  T* handle = nullptr;
  Check(create(arguments..., &handle));
  return {handle, destroy};
}

template <typename T>
void Delete(void* object) {
  delete static_cast<T*>(object);
}

inline const char* NullIfEmpty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace detail

class Device : public detail::Handle<const berth_device> {
 public:
  using Handle::Handle;

  std::string_view name() const { return berth_device_name(get()); }
  std::string_view type() const { return berth_device_type(get()); }
  int id() const { return berth_device_id(get()); }
  std::string_view description() const { return berth_device_description(get()); }
  bool shares_host_memory() const { return berth_device_shares_host_memory(get()); }

  bool operator==(const Device& other) const { return get() == other.get(); }
};

struct ContextOptions {
  int thread_count = 0;
  int cpu_device_count = 0;
};

class Context : public detail::Handle<berth_context> {
 public:
  explicit Context(const ContextOptions& options = {}) : Handle(Create(options)) {}

  std::vector<Device> devices() const {
    std::vector<Device> all;
    while (const berth_device* next = berth_context_device(get(), all.size())) all.emplace_back(PartOf(next));
    return all;
  }

  Device device(const std::string& name = "cpu:0") const {
    const berth_device* found = nullptr;
    Check(berth_context_find_device(get(), name.c_str(), &found));
    return Device(PartOf(found));
  }

 private:
  static std::shared_ptr<berth_context> Create(const ContextOptions& options) {
    const berth_context_options given = {sizeof(given), options.thread_count, options.cpu_device_count};
    return detail::Make(berth_context_destroy, berth_context_create, &given);
  }
};

class Tensor : public detail::Handle<berth_tensor> {
 public:
  using Handle::Handle;

  // Takes over a handle of berth.h.
  static Tensor Adopt(berth_tensor* tensor) { return Tensor({tensor, berth_tensor_destroy}); }

  static Tensor Zeros(const Device& device, berth_dtype dtype, List<int64_t> shape) {
    return Make(berth_tensor_zeros, device.get(), dtype, shape.data(), Rank(shape));
  }

  // These copy the elements.
  static Tensor Create(const Device& device, berth_dtype dtype, List<int64_t> shape, std::span<const std::byte> bytes) {
    return Make(berth_tensor_create, device.get(), dtype, shape.data(), Rank(shape), bytes.data(), bytes.size());
  }
  template <Elements Range>
  static Tensor Create(const Device& device, List<int64_t> shape, const Range& elements) {
    return Create(device, kDtype<std::ranges::range_value_t<Range>>, shape, std::as_bytes(std::span(elements)));
  }
  template <Element T>
  static Tensor Create(const Device& device, List<int64_t> shape, std::initializer_list<T> elements) {
    return Create(device, shape, std::span(elements));
  }

  // These use the caller's memory. `release` is called once it is no longer needed, and must not throw.
  static Tensor Wrap(const Device& device, berth_dtype dtype, List<int64_t> shape, std::span<const std::byte> bytes,
                     std::function<void()> release = {}) {
    using Release = std::function<void()>;
    auto kept = release ? std::make_unique<Release>(std::move(release)) : nullptr;
    const berth_deleter call = [](void* function) { (*std::unique_ptr<Release>(static_cast<Release*>(function)))(); };
    berth_tensor* tensor = nullptr;
    Check(berth_tensor_wrap(device.get(), dtype, shape.data(), Rank(shape), bytes.data(), bytes.size(),
                            kept ? call : nullptr, kept.get(), &tensor));
    std::ignore = kept.release();
    return Adopt(tensor);
  }
  template <Elements Range>
    requires std::ranges::borrowed_range<Range>
  static Tensor Wrap(const Device& device, List<int64_t> shape, Range&& elements, std::function<void()> release = {}) {
    constexpr berth_dtype kType = kDtype<std::ranges::range_value_t<Range>>;
    return Wrap(device, kType, shape, std::as_bytes(std::span(elements)), std::move(release));
  }

  static Tensor FromDlpack(const Context& context, DLManagedTensorVersioned* managed) {
    return Make(berth_tensor_from_dlpack, context.get(), managed);
  }
  static Tensor FromDlpack(const Context& context, DLManagedTensor* managed) {
    return Make(berth_tensor_from_unversioned_dlpack, context.get(), managed);
  }
  [[nodiscard]] DLManagedTensorVersioned* ToDlpack() const { return Get(berth_tensor_to_dlpack); }
  [[nodiscard]] DLManagedTensor* ToUnversionedDlpack() const { return Get(berth_tensor_to_unversioned_dlpack); }

  Device device() const { return Device(PartOf(berth_tensor_device(get()))); }
  berth_dtype dtype() const { return berth_tensor_dtype(get()); }
  std::span<const int64_t> shape() const {
    return {berth_tensor_shape(get()), static_cast<size_t>(berth_tensor_rank(get()))};
  }
  size_t byte_size() const { return berth_tensor_byte_size(get()); }
  // An address on the tensor's device.
  void* data() const { return Get(berth_tensor_data); }

  // The elements where they lie, for as long as the tensor lives. The device must share the host's memory.
  template <Element T>
  std::span<T> elements() const& {
    RequireDtype(kDtype<std::remove_cv_t<T>>);
    if (!device().shares_host_memory()) {
      throw Error(BERTH_FAILED_PRECONDITION, "the tensor is not in host memory", "Use ToVector or CopyTo.");
    }
    return {static_cast<T*>(data()), byte_size() / sizeof(T)};
  }
  template <Element T>
  std::span<T> elements() const&& = delete;

  template <Element T>
  std::vector<T> ToVector() const {
    RequireDtype(kDtype<T>);
    // std::vector<bool> has no array of its own to read into.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> read(byte_size() / sizeof(T));
    Check(berth_tensor_read(get(), read.data(), byte_size()));
    if constexpr (std::is_same_v<T, bool>) {
      return {read.begin(), read.end()};
    } else {
      return read;
    }
  }

  Tensor CopyTo(const Device& device) const { return Make(berth_tensor_copy, get(), device.get()); }

 private:
  static int32_t Rank(List<int64_t> shape) { return static_cast<int32_t>(shape.size()); }

  template <typename Function, typename... Arguments>
  static Tensor Make(Function create, Arguments... arguments) {
    return Tensor(detail::Make(berth_tensor_destroy, create, arguments...));
  }

  template <typename T>
  T* Get(berth_error* (*function)(const berth_tensor*, T**)) const {
    T* result = nullptr;
    Check(function(get(), &result));
    return result;
  }

  void RequireDtype(berth_dtype wanted) const {
    if (dtype() == wanted) return;
    throw Error(BERTH_INVALID_ARGUMENT,
                std::string("the tensor holds ") + berth_dtype_name(dtype()) + ", not " + berth_dtype_name(wanted),
                "Ask for its own element type.");
  }
};

class Cancellation : public detail::Handle<berth_cancellation> {
 public:
  Cancellation() : Handle(detail::Make(berth_cancellation_destroy, berth_cancellation_create)) {}

  void Cancel() const { berth_cancellation_cancel(get()); }
  bool is_cancelled() const { return berth_cancellation_is_cancelled(get()); }
};

namespace detail {

// berth_signature_run and berth_op_run.
template <typename Function, typename Callee>
std::vector<Tensor> Run(Function run, Callee* callee, List<Tensor> inputs, size_t output_count,
                        const std::optional<Cancellation>& cancellation) {
  std::vector<berth_tensor*> handles(inputs.size() + output_count);
  for (size_t i = 0; i < inputs.size(); ++i) handles[i] = inputs[i].get();
  const std::span filled = std::span(handles).last(output_count);
  std::vector<Tensor> outputs;
  outputs.reserve(output_count);
  Check(run(callee, handles.data(), inputs.size(), filled.data(), output_count,
            cancellation ? cancellation->get() : nullptr));
  for (berth_tensor* output : filled) outputs.push_back(Tensor::Adopt(output));
  return outputs;
}

}  // namespace detail

struct TensorSpec {
  std::string name;
  berth_dtype dtype;
  // None if any rank will do. It holds -1 for a size that differs from call to call.
  std::optional<std::vector<int64_t>> shape;
};

class Signature : public detail::Handle<const berth_signature> {
 public:
  using Handle::Handle;

  std::string_view name() const { return berth_signature_name(get()); }
  std::vector<TensorSpec> inputs() const { return Specs(berth_signature_input); }
  std::vector<TensorSpec> outputs() const { return Specs(berth_signature_output); }

  // Takes one tensor for each of inputs(), and returns one for each of outputs().
  std::vector<Tensor> Run(List<Tensor> inputs, const std::optional<Cancellation>& cancellation = {}) const {
    return detail::Run(berth_signature_run, get(), inputs, berth_signature_output_count(get()), cancellation);
  }

 private:
  std::vector<TensorSpec> Specs(const berth_tensor_spec* (*at)(const berth_signature*, size_t)) const {
    std::vector<TensorSpec> specs;
    while (const berth_tensor_spec* spec = at(get(), specs.size())) {
      specs.push_back({spec->name, spec->dtype, std::nullopt});
      if (spec->rank >= 0) specs.back().shape.emplace(spec->shape, spec->shape + spec->rank);
    }
    return specs;
  }
};

struct ModelOptions {
  std::string signature = {};
  std::filesystem::path log_folder = {};
  bool flush_subnormals = false;
  bool follows_placement = false;
};

class Model : public detail::Handle<berth_model> {
 public:
  Model(const Device& device, const std::filesystem::path& path, const ModelOptions& options = {})
      : Handle(Load(device, path, options)) {}

  Device device() const { return Device(PartOf(berth_model_device(get()))); }

  std::vector<Error> warnings() const {
    std::vector<Error> all;
    while (const berth_error* next = berth_model_warning(get(), all.size())) all.emplace_back(next);
    return all;
  }

  std::vector<Signature> signatures() const {
    std::vector<Signature> all;
    while (const berth_signature* next = berth_model_signature(get(), all.size())) all.emplace_back(PartOf(next));
    return all;
  }

  // The default one if `name` is empty.
  Signature signature(const std::string& name = {}) const {
    const berth_signature* found = nullptr;
    Check(berth_model_find_signature(get(), detail::NullIfEmpty(name), &found));
    return Signature(PartOf(found));
  }

  // Runs the default signature.
  std::vector<Tensor> Run(List<Tensor> inputs, const std::optional<Cancellation>& cancellation = {}) const {
    return signature().Run(inputs, cancellation);
  }

 private:
  static std::shared_ptr<berth_model> Load(const Device& device, const std::filesystem::path& path,
                                           const ModelOptions& options) {
    const berth_model_options given = {sizeof(given), detail::NullIfEmpty(options.signature),
                                       detail::NullIfEmpty(options.log_folder.native()), options.flush_subnormals,
                                       options.follows_placement};
    return detail::Make(berth_model_destroy, berth_model_load, device.get(), path.c_str(), &given);
  }
};

// As in {{"dimensions", {0, 1}}, {"combiner", "add"}}. It points to its name and value, so it serves only as an
// argument.
struct Attribute : berth_attribute {
  Attribute(const char* key, berth_dtype value) : Attribute(BERTH_ATTRIBUTE_DTYPE, key) { integer = value; }
  Attribute(const char* key, const char* value) : Attribute(BERTH_ATTRIBUTE_STRING, key) { string = value; }
  Attribute(const char* key, const std::string& value) : Attribute(key, value.c_str()) {}
  Attribute(const char* key, std::initializer_list<int64_t> value) : Attribute(key, std::span(value)) {}

  Attribute(const char* key, std::span<const int64_t> value) : Attribute(BERTH_ATTRIBUTE_INTS, key) {
    ints = value.data();
    int_count = value.size();
  }
  template <std::integral T>
  Attribute(const char* key, T value)
      : Attribute(std::same_as<T, bool> ? BERTH_ATTRIBUTE_BOOL : BERTH_ATTRIBUTE_INT, key) {
    integer = static_cast<int64_t>(value);
  }
  template <std::floating_point T>
  Attribute(const char* key, T value) : Attribute(BERTH_ATTRIBUTE_FLOAT, key) {
    real = static_cast<double>(value);
  }

 private:
  Attribute(berth_attribute_kind of_kind, const char* key) : berth_attribute{key, of_kind, 0, 0, nullptr, nullptr, 0} {}
};

class Op : public detail::Handle<berth_op> {
 public:
  Op(const Device& device, const std::string& name, List<Attribute> attributes = {})
      : Handle(Create(device, name, {attributes.begin(), attributes.end()})) {}

  std::vector<Tensor> Run(List<Tensor> inputs, size_t output_count,
                          const std::optional<Cancellation>& cancellation = {}) const {
    return detail::Run(berth_op_run, get(), inputs, output_count, cancellation);
  }

  // For an op with one output.
  template <std::same_as<Tensor>... Inputs>
  Tensor operator()(const Inputs&... inputs) const {
    const std::initializer_list<berth_tensor*> handles = {inputs.get()...};
    berth_tensor* output = nullptr;
    Check(berth_op_run(get(), handles.begin(), handles.size(), &output, 1, nullptr));
    return Tensor::Adopt(output);
  }

 private:
  static std::shared_ptr<berth_op> Create(const Device& device, const std::string& name,
                                          const std::vector<berth_attribute>& attributes) {
    return detail::Make(berth_op_destroy, berth_op_create, device.get(), name.c_str(), attributes.data(),
                        attributes.size());
  }
};

// All but the inputs are valid only until the kernel returns.
struct KernelCall {
  Device device;
  std::string_view op_name;
  std::span<const berth_attribute> attributes;
  std::vector<Tensor> inputs;
  size_t output_count;
  const berth_cancellation* cancellation;

  bool is_cancelled() const { return berth_cancellation_is_cancelled(cancellation); }
};

// A function that runs an op in place of the generated kernel, for as long as this object lives.
class Kernel : public detail::Handle<berth_kernel> {
 public:
  // Returns the outputs, or none to decline the call. What it throws reaches the op's caller as an Error.
  using Function = std::function<std::vector<Tensor>(const KernelCall&)>;

  [[nodiscard]] Kernel(const Device& device, const std::string& op_name, Function function)
      : Handle(Register(op_name, std::make_unique<State>(State{device, std::move(function)}))) {}

 private:
  struct State {
    Device device;
    Function function;
  };

  static std::shared_ptr<berth_kernel> Register(const std::string& op_name, std::unique_ptr<State> state) {
    berth_kernel* kernel = nullptr;
    Check(berth_kernel_register(state->device.get(), op_name.c_str(), Enter, detail::Delete<State>, state.get(),
                                &kernel));
    std::ignore = state.release();
    return {kernel, berth_kernel_destroy};
  }

  static void Invoke(const State& state, const berth_kernel_call& given) {
    KernelCall call = {state.device, given.op_name,      {given.attributes, given.attribute_count},
                       {},           given.output_count, given.cancellation};
    for (const berth_tensor* input : std::span(given.inputs, given.input_count)) {
      call.inputs.emplace_back(detail::Make(berth_tensor_destroy, berth_tensor_share, input));
    }
    const std::vector<Tensor> outputs = state.function(call);
    if (outputs.size() > given.output_count) {
      throw Error(BERTH_FAILED_PRECONDITION, "the kernel returned too many outputs",
                  "Return one for each of the op's.");
    }
    for (size_t i = 0; i < outputs.size(); ++i) Check(berth_tensor_share(outputs[i].get(), &given.outputs[i]));
  }

  static berth_error* Enter(void* state, const berth_kernel_call* call) noexcept {
    constexpr const char* kAdvice = "Look at the kernel that was registered for this op.";
    try {
      Invoke(*static_cast<const State*>(state), *call);
      return nullptr;
    } catch (const Error& error) {
      return berth_error_create(error.code(), error.summary().c_str(), error.advice().c_str());
    } catch (const std::exception& error) {
      return berth_error_create(BERTH_INTERNAL, error.what(), kAdvice);
    } catch (...) {
      return berth_error_create(BERTH_INTERNAL, "the kernel threw an unknown exception", kAdvice);
    }
  }
};

}  // namespace cpp
}  // namespace berth

#endif  // BERTH_BERTH_HPP_
