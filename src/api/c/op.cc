// Running single ops, with a registered kernel or the generated one.

#include <absl/cleanup/cleanup.h>

#include <optional>

#include "api/c/call.h"
#include "api/c/dtypes.h"
#include "api/eager/op_module.h"

using namespace berth;     // NOLINT(google-build-using-namespace): the C functions cannot be inside it.
using namespace berth::c;  // NOLINT(google-build-using-namespace)

struct berth::c::RegisteredKernel {
  berth_kernel_function function = nullptr;
  Loan user;
};

struct berth_kernel {
  SharedDevice device;
  std::string op_name;
  // A reference of its own, so that the caller's deleter never runs under the registry's lock.
  std::shared_ptr<RegisteredKernel> kernel;
};

struct berth_op {
  SharedDevice device;
  std::string name;
  Attributes attributes;
  std::vector<berth_attribute> attributes_for_kernels;  // They point into `attributes`.
  std::optional<EagerOp> generated;                     // Empty if the op exists only as a kernel.
};

namespace {

Attribute ValueOf(const berth_attribute& attribute) {
  switch (attribute.kind) {
    case BERTH_ATTRIBUTE_BOOL:
      return attribute.integer != 0;
    case BERTH_ATTRIBUTE_INT:
      return attribute.integer;
    case BERTH_ATTRIBUTE_DTYPE:
      return Type(ElementOf(attribute.integer), {});
    case BERTH_ATTRIBUTE_FLOAT:
      return attribute.real;
    case BERTH_ATTRIBUTE_STRING:
      return std::string(RequiredText(attribute.string, "string"));
    case BERTH_ATTRIBUTE_INTS: {
      const std::span ints = RequiredArray(attribute.ints, attribute.int_count, "ints");
      return Dims(ints.begin(), ints.end());
    }
  }
  throw InvalidArgument("the attribute '{}' has the kind {}", attribute.name, static_cast<int>(attribute.kind))
      .WithAdvice("Set it to a constant such as BERTH_ATTRIBUTE_INT.");
}

void CopyAttributes(std::span<const berth_attribute> given, berth_op& op) {
  for (const berth_attribute& attribute : given) {
    const std::string_view name = RequiredText(attribute.name, "an attribute's name");
    if (op.attributes.Find(name) != nullptr) throw InvalidArgument("the attribute '{}' is given twice", name);
    op.attributes.Set(name, ValueOf(attribute));
  }
  for (berth_attribute attribute : given) {
    const NamedAttribute& kept = *std::ranges::find(op.attributes.entries(), attribute.name, &NamedAttribute::name);
    attribute.name = kept.name.c_str();
    if (const auto* text = kept.value.As<std::string>()) attribute.string = text->c_str();
    if (const auto* ints = kept.value.As<Dims>()) attribute.ints = ints->data();
    op.attributes_for_kernels.push_back(attribute);
  }
}

// The kernels that this thread is inside, so that one which runs its own op does not get that call too.
thread_local std::vector<const RegisteredKernel*> running_kernels;

// One call of an op that has kernels.
class KernelCall {
 public:
  KernelCall(const berth_op& op, Buffers inputs, size_t output_count, const berth_cancellation* cancellation)
      : op_(op), output_count_(output_count), cancellation_(cancellation) {
    if (op.generated) {
      output_types_ = op.device->ops.ResultTypes(*op.generated, inputs);
      CheckOutputCount(op.name, output_types_.size(), output_count);
    }
    inputs_ = ToTensors(op.device, inputs);
  }

  // Nothing if the kernel declines.
  std::optional<OwnedTensors> OfferTo(const RegisteredKernel& kernel) const {
    if (std::ranges::count(running_kernels, &kernel) != 0) return std::nullopt;
    OwnedTensors outputs = Invoke(kernel);
    if (!outputs.empty() && std::ranges::all_of(outputs, std::logical_not())) return std::nullopt;
    for (size_t i = 0; i < outputs.size(); ++i) CheckOutput(i, outputs[i].get());
    return outputs;
  }

 private:
  OwnedTensors Invoke(const RegisteredKernel& kernel) const {
    absl::InlinedVector<berth_tensor*, 4> inputs;
    for (const std::unique_ptr<berth_tensor>& input : inputs_) inputs.push_back(input.get());
    absl::InlinedVector<berth_tensor*, 4> filled(output_count_);
    OwnedTensors outputs(output_count_);
    const berth_kernel_call call = {.device = op_.device.get(),
                                    .op_name = op_.name.c_str(),
                                    .attributes = op_.attributes_for_kernels.data(),
                                    .attribute_count = op_.attributes_for_kernels.size(),
                                    .inputs = inputs.data(),
                                    .input_count = inputs.size(),
                                    .outputs = filled.data(),
                                    .output_count = filled.size(),
                                    .cancellation = cancellation_};
    running_kernels.push_back(&kernel);
    const absl::Cleanup leave = [] { running_kernels.pop_back(); };
    const std::unique_ptr<berth_error, void (*)(berth_error*)> failure(kernel.function(kernel.user.user_data, &call),
                                                                       berth_error_destroy);
    for (size_t i = 0; i < filled.size(); ++i) {
      // Taking over a handle that has an owner would free it twice.
      const bool has_owner = std::ranges::count(inputs, filled[i]) != 0 ||
                             std::find(filled.begin(), filled.begin() + i, filled[i]) != filled.begin() + i;
      outputs[i].reset(filled[i] != nullptr && has_owner ? new berth_tensor(*filled[i]) : filled[i]);
    }
    if (failure != nullptr) throw berth_error{failure->code, failure->error.WithContext(op_.name)};
    return outputs;
  }

  void CheckOutput(size_t index, const berth_tensor* output) const {
    std::string fault;
    if (output == nullptr) {
      fault = "is missing";
    } else if (output->device != op_.device) {
      fault = fmt::format("is on another device, {}", output->device->name);
    } else if (op_.generated && output->buffer.type != output_types_[index]) {
      fault = fmt::format("must be {}, got {}", output_types_[index], output->buffer.type);
    }
    if (fault.empty()) return;
    throw FailedPrecondition("output {} of the kernel for {} on {} {}", index, op_.name, op_.device->name, fault)
        .WithAdvice("Correct the kernel that was registered for this op.");
  }

  const berth_op& op_;
  size_t output_count_;
  const berth_cancellation* cancellation_;
  OwnedTensors inputs_;
  std::vector<Type> output_types_;
};

OwnedTensors Run(const berth_op& op, const Buffers& inputs, size_t output_count,
                 const berth_cancellation* cancellation) {
  if (const KernelRegistry::Kernels kernels = op.device->kernels.Find(op.name); !kernels.empty()) {
    const KernelCall call(op, inputs, output_count, cancellation);
    for (const std::shared_ptr<const RegisteredKernel>& kernel : kernels) {
      if (std::optional<OwnedTensors> outputs = call.OfferTo(*kernel)) return std::move(*outputs);
    }
  }
  if (!op.generated) {
    throw Unimplemented("no kernel for {} on {} accepts this call", op.name, op.device->name)
        .WithAdvice("Check the inputs and the attributes, and that the kernel has not been destroyed.");
  }
  const std::shared_ptr<const Executable> executable = op.device->ops.Compiled(*op.generated, inputs);
  CheckOutputCount(op.name, executable->result_types().size(), output_count);
  std::vector<Buffer> results = executable->Run(inputs);
  return ToTensors(op.device, results);
}

}  // namespace

berth_error* berth_op_create(const berth_device* device, const char* name, const berth_attribute* attributes,
                             size_t attribute_count, berth_op** op) {
  return Guard([&] {
    berth_op*& result = Required(op, "op");
    auto made = std::make_unique<berth_op>();
    made->device = Required(device, "device").Share();
    made->name = RequiredText(name, "name");
    CopyAttributes(RequiredArray(attributes, attribute_count, "attributes"), *made);
    if (IsEagerOp(made->name)) {
      made->generated.emplace(made->name, made->attributes);
    } else if (device->kernels.Find(made->name).empty()) {
      throw NotFound("there is no op named '{}' on {}", name, device->name)
          .WithAdvice("Use StableHLO's name for it, such as add or dot_general, or register a kernel for it first.");
    }
    result = made.release();
  });
}

void berth_op_destroy(berth_op* op) { delete op; }

berth_error* berth_op_run(const berth_op* op, berth_tensor* const* inputs, size_t input_count, berth_tensor** outputs,
                          size_t output_count, const berth_cancellation* cancellation) {
  return GuardCancellable(cancellation, [&] {
    const std::span room = RequiredArray(outputs, output_count, "outputs");
    const Buffers buffers = InputsOn(Required(op, "op").device->device, inputs, input_count);
    HandOver(Run(*op, buffers, output_count, cancellation), room);
  });
}

berth_error* berth_kernel_register(const berth_device* device, const char* op_name, berth_kernel_function function,
                                   berth_deleter deleter, void* user_data, berth_kernel** kernel) {
  return Guard([&] {
    berth_kernel*& result = Required(kernel, "kernel");
    auto made = std::make_unique<berth_kernel>();
    made->device = Required(device, "device").Share();
    made->op_name = RequiredText(op_name, "op_name");
    made->kernel = std::make_shared<RegisteredKernel>();
    made->kernel->function = Required(function, "function");
    made->kernel->user.user_data = user_data;
    device->kernels.Add(made->op_name, made->kernel);
    made->kernel->user.deleter = deleter;
    result = made.release();
  });
}

void berth_kernel_destroy(berth_kernel* kernel) {
  if (kernel != nullptr) kernel->device->kernels.Remove(kernel->op_name, kernel->kernel.get());
  delete kernel;
}
