#include "api/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/session/model.h"
#include "import/model.h"
#include "import/tensorflow/files/saved_model.h"
#include "ir/dims.h"

namespace berth {
namespace {

template <typename Named>
std::string ListNames(std::span<const Named> items) {
  std::vector<std::string_view> names;
  for (const Named& item : items) names.push_back(item.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

template <typename Read>
std::unique_ptr<Session::Model> LoadGraph(const std::filesystem::path& path, Device& device,
                                          const SessionOptions& options, Read read) try {
  return LoadTensorflow(read(), device, options);
} catch (const Error& error) {
  throw WithoutControlCharacters(error).WithContext(path.native());
}

std::unique_ptr<Session::Model> Load(const std::filesystem::path& path, Device& device, const SessionOptions& options) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(path, unreadable)) {
    return LoadGraph(path, device, options, [&] { return tensorflow::ReadSavedModel(path); });
  }
  const auto file = std::make_shared<const MappedFile>(path);
  if (tensorflow::LooksLikeSavedModel(file->text())) {
    return LoadGraph(path, device, options, [&] { return tensorflow::ReadSavedModel(file, path.parent_path()); });
  }
  if (tensorflow::LooksLikeGraphDef(file->text())) {
    return LoadGraph(path, device, options, [&] { return tensorflow::ReadFrozenGraph(file, options.signature); });
  }
  return LoadStablehlo(ReadModel(file->bytes(), path.native()), device, options);
}

}  // namespace

void TensorSpec::Check(const Type& given) const {
  if (given.element() != type.element()) {
    throw InvalidArgument("expected {}, got {}", TypeName(), given)
        .WithAdvice(fmt::format("Convert the array to {} first.", type.element()));
  }
  if (has_rank && !Accepts(type, given)) {
    throw InvalidArgument("expected {}, got {}", TypeName(), given)
        .WithAdvice("Check the order of the inputs against `berth inspect`, or export the model for this shape.");
  }
}

std::string TensorSpec::TypeName() const {
  return has_rank ? type.ToString() : fmt::format("tensor<*x{}>", type.element());
}

const Signature& FindSignature(std::span<const Signature> signatures, std::string_view name) {
  const auto found = std::ranges::find(signatures, name.empty() ? "serving_default" : name, &Signature::name);
  if (found != signatures.end()) return *found;
  if (name.empty()) return signatures.front();
  throw NotFound("the model has no signature named {}", name)
      .WithAdvice(fmt::format("Choose from {}.", ListNames(signatures)));
}

Session::Session(const std::filesystem::path& path, Device& device, const SessionOptions& options)
    : device_(device),
      model_(Load(path, device, options)),
      default_signature_(&FindSignature(signatures(), options.signature)) {}

Session::~Session() = default;

std::span<const Signature> Session::signatures() const { return model_->signatures; }
std::span<const Error> Session::warnings() const { return model_->warnings; }

const Signature& Session::signature(std::string_view name) const {
  const Signature& found = name.empty() ? *default_signature_ : FindSignature(signatures(), name);
  model_->Require(&found - signatures().data());
  return found;
}

// Returns the signature's position.
size_t Session::CheckCall(const Signature& signature, std::span<const Buffer> inputs) const {
  const auto own = std::ranges::find_if(signatures(), [&](const Signature& other) { return &other == &signature; });
  BERTH_CHECK(own != signatures().end());
  model_->Require(own - signatures().begin());
  if (inputs.size() != signature.inputs.size()) {
    throw InvalidArgument("{} takes {} inputs, got {}", signature.name, signature.inputs.size(), inputs.size())
        .WithAdvice(fmt::format("Pass one array for each of: {}.", ListNames<TensorSpec>(signature.inputs)));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    try {
      signature.inputs[i].Check(inputs[i].type);
    } catch (const Error& error) {
      throw error.WithContext(fmt::format("input {} ({}) of {}", i, signature.inputs[i].name, signature.name));
    }
  }
  return own - signatures().begin();
}

std::vector<Buffer> Session::Run(const Signature& signature, std::span<const Buffer> inputs, Trace* trace) {
  return model_->Run(CheckCall(signature, inputs), inputs, trace);
}

ProgramSummary Session::Prepare(const Signature& signature, std::span<const Buffer> inputs) {
  return model_->Prepare(CheckCall(signature, inputs), inputs);
}

}  // namespace berth
