#include "runtime/polymorphic_executable.h"

#include <algorithm>

#include "compile/shape_dependence.h"

namespace berth {

PolymorphicExecutable::PolymorphicExecutable(const Module& module, Device& device, CompileOptions options,
                                             size_t capacity)
    : module_(module),
      device_(device),
      options_(std::move(options)),
      capacity_(capacity),
      decides_shapes_(FindValuesThatDecideShapes(module, module.entry())) {}

CompileOptions PolymorphicExecutable::OptionsFor(std::span<const Buffer> arguments) const {
  const Values& parameters = module_.entry().body.arguments;
  CompileOptions options = options_;
  options.argument_types.resize(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type& type = arguments[i].type;
    options.argument_types[i] = type;
    if (i >= parameters.size() || !decides_shapes_[parameters[i]->id] || type != parameters[i]->type) continue;
    if (arguments[i].memory == nullptr) continue;
    std::vector<std::byte> bytes(type.byte_size());
    CopyToHost(arguments[i], bytes);
    options.argument_values.insert_or_assign(i, Literal(Type(type.element(), type.dims()), std::move(bytes)));
  }
  return options;
}

std::shared_ptr<const Executable> PolymorphicExecutable::Touch(const CompileOptions& options) const {
  const auto found = std::ranges::find(versions_, options, &Version::options);
  if (found == versions_.end()) return nullptr;
  versions_.splice(versions_.begin(), versions_, found);
  return found->executable;
}

std::shared_ptr<const Executable> PolymorphicExecutable::For(std::span<const Buffer> arguments) const {
  CompileOptions options = OptionsFor(arguments);
  std::unique_lock lock(mutex_);
  if (std::shared_ptr<const Executable> kept = Touch(options)) return kept;

  // Compiling must not hold up the threads whose versions exist. If two compile the same one, the first to end wins.
  lock.unlock();
  auto compiled = std::make_shared<const Executable>(module_, device_, options);
  lock.lock();
  if (std::shared_ptr<const Executable> kept = Touch(options)) return kept;
  versions_.push_front({std::move(options), compiled});
  if (versions_.size() > capacity_) versions_.pop_back();
  return compiled;
}

}  // namespace berth
