#include "cli/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/error.h"
#include "cli/tensor_names.h"
#include "import/tensor_files/npy.h"
#include "import/tensor_files/tensor_file.h"
#include "ir/scalar.h"

namespace berth::cli {
namespace {

// A model may have hundreds of arguments, and a message has room for a few.
std::string Abridge(std::span<const std::string> items) {
  constexpr size_t kShown = 6;
  if (items.size() <= kShown) return fmt::format("{}", fmt::join(items, ", "));
  return fmt::format("{} and {} more", fmt::join(items.first(kShown), ", "), items.size() - kShown);
}

void CheckElementType(const Type& declared, const HostTensor& tensor) {
  const std::optional<std::string_view> numpy_name = NumpyName(declared.element());
  const bool fits = tensor.is_untyped ? !numpy_name && ByteWidth(declared.element()) == ByteWidth(tensor.type.element())
                                      : declared.element() == tensor.type.element();
  if (fits) return;
  const std::string found = tensor.is_untyped
                                ? fmt::format("untyped elements of {} bytes", ByteWidth(tensor.type.element()))
                                : tensor.type.ToString();
  throw InvalidArgument("expected {}, got {}", declared, found)
      .WithAdvice(numpy_name ? fmt::format("Convert the array with .astype(np.{}) before saving it.", *numpy_name)
                             : fmt::format("Convert the array to ml_dtypes' {} before saving it.", declared.element()));
}

HostTensor MakeUpTensor(const Type& type, std::mt19937& generator) {
  const NewBytes bytes(type.byte_size());
  std::ranges::fill(bytes.view(), std::byte{0});
  const ElementType part = PartType(type.element());
  std::uniform_real_distribution<float> distribution(-1, 1);
  for (size_t offset = 0; IsFloat(part) && offset < bytes.view().size(); offset += ByteWidth(part)) {
    Scalar::FromDouble(part, distribution(generator)).Store(&bytes.view()[offset]);
  }
  return {.type = type, .bytes = bytes.Share()};
}

}  // namespace

Inputs::Inputs(const Signature& signature, std::span<const std::string> paths)
    : signature_(&signature), tensors_(signature.inputs.size()) {
  const ArgumentFinder finder(signature);
  std::vector<std::pair<HostTensor, std::string>> unnamed;
  for (const std::string& path : paths) {
    for (HostTensor& tensor : ReadTensorFile(path)) {
      if (tensor.name.empty()) {
        unnamed.emplace_back(std::move(tensor), path);
      } else if (const std::optional<size_t> index = finder.Find(tensor.name)) {
        Bind(*index, std::move(tensor), path);
      } else {
        unmatched_names_.push_back(tensor.name);
      }
    }
  }

  const std::vector<size_t> missing = Missing();
  if (unnamed.size() > missing.size()) {
    throw InvalidArgument("{}: the model has no argument left for this file: it takes {} in all",
                          unnamed[missing.size()].second, tensors_.size())
        .WithAdvice("Leave the file out. `berth inspect` lists the model's arguments.");
  }
  for (size_t i = 0; i < unnamed.size(); ++i) Bind(missing[i], std::move(unnamed[i].first), unnamed[i].second);
}

void Inputs::Bind(size_t index, HostTensor tensor, const std::string& path) try {
  if (tensors_[index]) throw InvalidArgument("it is given twice").WithAdvice("Keep it in only one of the input files.");
  const Type& declared = spec(index).type;
  if (!declared.is_tensor()) {
    throw Unimplemented("a file cannot supply a {}", declared).WithAdvice("Export the model with flat arguments.");
  }
  CheckElementType(declared, tensor);
  tensor.type = declared.WithDims(tensor.type.dims());
  spec(index).Check(tensor.type);
  tensors_[index] = std::move(tensor);
} catch (const Error& error) {
  throw error.WithContext(fmt::format("{}: argument {} ({})", path, index, spec(index).name));
}

std::vector<size_t> Inputs::Missing() const {
  std::vector<size_t> missing;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!tensors_[i]) missing.push_back(i);
  }
  return missing;
}

void Inputs::RequireAll() const {
  std::vector<std::string> missing;
  for (const size_t i : Missing()) missing.push_back(fmt::format("{} ({})", spec(i).name, spec(i).TypeName()));
  if (missing.empty()) return;
  std::string advice =
      "Pass --input with a .npy file for each in order, or a .npz or .safetensors file with these names.";
  if (!unmatched_names_.empty()) advice += fmt::format(" No argument is named {}.", Abridge(unmatched_names_));
  throw InvalidArgument("there is no input for {}", Abridge(missing)).WithAdvice(advice);
}

void Inputs::MakeUpMissing() {
  std::mt19937 generator;  // The default seed gives the same values on every run.
  for (const size_t i : Missing()) {
    if (!is_static(i)) {
      throw InvalidArgument("argument {} ({}) has the unknown shape {}", i, spec(i).name, spec(i).TypeName())
          .WithAdvice("Pass --input with a tensor for it, which fixes the shape.");
    }
    tensors_[i] = MakeUpTensor(spec(i).type, generator);
  }
}

bool Inputs::has_static_shapes() const {
  return std::ranges::all_of(Missing(), [&](size_t i) { return is_static(i); });
}

std::vector<Buffer> Inputs::ShareWith(Device& device) const {
  std::vector<Buffer> buffers;
  for (const std::optional<HostTensor>& tensor : tensors_) {
    buffers.push_back(tensor ? ShareWithDevice(device, tensor->type, tensor->bytes.view, tensor->bytes.owner)
                             : Buffer{.type = spec(buffers.size()).type, .device = &device});
  }
  return buffers;
}

}  // namespace berth::cli
