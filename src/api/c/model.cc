// Loading and calling models.

#include <vector>

#include "api/c/call.h"
#include "api/c/dtypes.h"
#include "api/device_group.h"
#include "api/session.h"

using namespace berth;     // NOLINT(google-build-using-namespace): the C functions cannot be inside it.
using namespace berth::c;  // NOLINT(google-build-using-namespace)

struct berth_signature {
  berth_model* model;
  const Signature* signature;
  std::vector<berth_tensor_spec> inputs;
  std::vector<berth_tensor_spec> outputs;
};

namespace {

std::vector<berth_tensor_spec> Specs(const std::vector<TensorSpec>& tensors) {
  std::vector<berth_tensor_spec> specs;
  for (const TensorSpec& tensor : tensors) {
    specs.push_back({.name = tensor.name.c_str(),
                     .dtype = DtypeOf(tensor.type.element()).dtype,
                     .rank = tensor.has_rank ? tensor.type.rank() : -1,
                     .shape = tensor.has_rank ? tensor.type.dims().data() : nullptr});
  }
  return specs;
}

SessionOptions ToSessionOptions(const berth_model_options& options) {
  return {.signature = options.signature == nullptr ? "" : options.signature,
          .log_folder = options.log_folder == nullptr ? "" : options.log_folder,
          .flush_subnormals = options.flush_subnormals};
}

std::unique_ptr<DeviceGroup> GroupOf(const Devices& devices) {
  return devices.size() == 1 ? nullptr : std::make_unique<DeviceGroup>(AddressesOf(devices));
}

// The caller may write to a result, so it must not be the memory of a variable, an input or another result.
// It is also a plain tensor, where the model's type may be a quantized one.
void MakeIndependent(Buffer& result, Device& device) {
  result.type = Type(result.type.element(), result.type.dims());
  const bool is_independent = result.device == &device && result.memory.use_count() == 1 && result.memory->is_owned();
  if (!is_independent) result = CopyBetweenDevices(result, device);
}

template <typename T>
const T* At(const std::vector<T>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

}  // namespace

struct berth_model {
  berth_model(const berth_device& home, std::string_view path, const berth_model_options& options)
      : device(home.Share()),
        group(options.follows_placement ? GroupOf(home.owner.devices) : nullptr),
        session(path, group != nullptr ? *group : home.device, ToSessionOptions(options)) {
    for (const Signature& signature : session.signatures()) {
      signatures.push_back({this, &signature, Specs(signature.inputs), Specs(signature.outputs)});
    }
    for (const Error& warning : session.warnings()) warnings.push_back(ToC(warning));
  }

  SharedDevice device;
  std::unique_ptr<DeviceGroup> group;  // Null if the model runs on `device` alone.
  Session session;
  std::vector<berth_signature> signatures;
  std::vector<berth_error> warnings;
};

berth_error* berth_model_load(const berth_device* device, const char* path, const berth_model_options* options,
                              berth_model** model) {
  return Guard([&] {
    berth_model*& result = Required(model, "model");
    result = new berth_model(Required(device, "device"), RequiredText(path, "path"), ReadOptions(options));
  });
}

void berth_model_destroy(berth_model* model) { delete model; }

const berth_device* berth_model_device(const berth_model* model) {
  return model == nullptr ? nullptr : model->device.get();
}

size_t berth_model_warning_count(const berth_model* model) { return model == nullptr ? 0 : model->warnings.size(); }

const berth_error* berth_model_warning(const berth_model* model, size_t index) {
  return model == nullptr ? nullptr : At(model->warnings, index);
}

size_t berth_model_signature_count(const berth_model* model) { return model == nullptr ? 0 : model->signatures.size(); }

const berth_signature* berth_model_signature(const berth_model* model, size_t index) {
  return model == nullptr ? nullptr : At(model->signatures, index);
}

berth_error* berth_model_find_signature(const berth_model* model, const char* name, const berth_signature** signature) {
  return Guard([&] {
    const Signature& found = Required(model, "model").session.signature(name == nullptr ? "" : name);
    Required(signature, "signature") = &*std::ranges::find(model->signatures, &found, &berth_signature::signature);
  });
}

const char* berth_signature_name(const berth_signature* signature) {
  return signature == nullptr ? nullptr : signature->signature->name.c_str();
}

size_t berth_signature_input_count(const berth_signature* signature) {
  return signature == nullptr ? 0 : signature->inputs.size();
}

size_t berth_signature_output_count(const berth_signature* signature) {
  return signature == nullptr ? 0 : signature->outputs.size();
}

const berth_tensor_spec* berth_signature_input(const berth_signature* signature, size_t index) {
  return signature == nullptr ? nullptr : At(signature->inputs, index);
}

const berth_tensor_spec* berth_signature_output(const berth_signature* signature, size_t index) {
  return signature == nullptr ? nullptr : At(signature->outputs, index);
}

berth_error* berth_signature_run(const berth_signature* signature, berth_tensor* const* inputs, size_t input_count,
                                 berth_tensor** outputs, size_t output_count, const berth_cancellation* cancellation) {
  return GuardCancellable(cancellation, [&] {
    berth_model& model = *Required(signature, "signature").model;
    const std::span room = RequiredArray(outputs, output_count, "outputs");
    CheckOutputCount(signature->signature->name, signature->outputs.size(), output_count);
    std::vector<Buffer> results =
        model.session.Run(*signature->signature, InputsOn(model.session.device(), inputs, input_count));

    // The variables have changed by now, so it is too late to stop.
    const Cancellation never;
    const CancellationScope scope(&never);
    for (Buffer& result : results) MakeIndependent(result, model.device->device);
    HandOver(ToTensors(model.device, results), room);
  });
}
