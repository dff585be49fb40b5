#include "api/session/graph_program.h"

#include <algorithm>

#include "base/cancellation.h"
#include "compile/core/core_ops.h"
#include "compile/lower/lower.h"

namespace berth {
namespace {

using tensorflow::InputSource;
using tensorflow::Source;
using tensorflow::VariableSource;

Literal ToLiteral(const Buffer& buffer) {
  std::vector<std::byte> bytes(buffer.type.byte_size());
  CopyToHost(buffer, bytes);
  return {buffer.type, std::move(bytes)};
}

Guard Observe(std::shared_ptr<const BoundProgram> program, const GraphCall& call) {
  if (std::ranges::any_of(call.inputs, [](const Buffer& input) { return input.memory == nullptr; })) {
    throw FailedPrecondition("a shape depends on the values of the inputs").WithAdvice("Give the inputs.");
  }
  Literal value = ToLiteral(program->Run(call).front());
  return {std::move(program), std::move(value)};
}

class CallEnvironment final : public tensorflow::Environment {
 public:
  CallEnvironment(GraphContext& context, const GraphCall& call, std::vector<Guard>& seen,
                  std::filesystem::path checkpoint)
      : context_(context), call_(call), seen_(seen), checkpoint_prefix_(std::move(checkpoint)) {}

  std::optional<Type> VariableType(const std::string& name) override {
    const auto found = call_.variables.values.find(name);
    return found == call_.variables.values.end() ? std::nullopt : std::optional(found->second->type());
  }

  std::vector<Type> ResultTypes(const Module& module) override {
    return TypesOf(Lower(module, context_.device.target(), {}).body.results);
  }

  Literal Evaluate(const Module& module, std::span<const Source> sources) override {
    Cancellation::Current().ThrowIfCancelled();
    if (sources.empty()) {
      // Lowering folds the arithmetic on shapes, so this is nearly always enough.
      const Function lowered = Lower(module, context_.device.target(), {});
      if (const Literal* folded = LiteralOf(lowered.body.results.front())) return *folded;
    }
    const auto is_fixed = [](const Source& source) { return std::holds_alternative<HostTensor>(source); };
    if (std::ranges::all_of(sources, is_fixed))
      return ToLiteral(BoundProgram(context_, module, sources).Run(call_).front());
    if (guard_count_ == seen_.size()) {
      seen_.push_back(Observe(std::make_shared<const BoundProgram>(context_, module, sources), call_));
    }
    return seen_[guard_count_++].value;
  }

  HostTensor ReadCheckpoint(const std::string& key) override {
    if (checkpoint_prefix_.empty()) throw InvalidArgument("a graph may not read files");
    if (!checkpoint_) checkpoint_.emplace(checkpoint_prefix_);
    return checkpoint_->Read(key);
  }

  void AddSummaryWriter(const std::string& writer, const std::string& folder) override {
    if (context_.log != nullptr) context_.log->AddWriter(writer, folder);
  }

  std::optional<int64_t> SummaryLog() override {
    return context_.log == nullptr ? std::nullopt : std::optional(context_.log->id());
  }

 private:
  GraphContext& context_;
  const GraphCall& call_;
  std::vector<Guard>& seen_;
  size_t guard_count_ = 0;
  std::filesystem::path checkpoint_prefix_;
  std::optional<tensorflow::Checkpoint> checkpoint_;
};

}  // namespace

Buffer GraphContext::Share(const HostTensor& constant) {
  const std::lock_guard lock(mutex_);
  Buffer& buffer = constants_[constant.bytes.view.data()];
  if (buffer.device == nullptr || buffer.type != constant.type) {
    buffer = ShareWithDevice(device, constant.type, constant.bytes.view, constant.bytes.owner);
  }
  return buffer;
}

// TensorFlow too treats subnormal numbers as zero.
BoundProgram::BoundProgram(GraphContext& context, const Module& module, std::span<const Source> sources)
    : executable_(module, context.device, {.flush_subnormals = true}) {
  for (const Source& source : sources) {
    if (const auto* input = std::get_if<InputSource>(&source)) sources_.emplace_back(*input);
    if (const auto* variable = std::get_if<VariableSource>(&source)) sources_.emplace_back(*variable);
    if (const auto* constant = std::get_if<HostTensor>(&source)) sources_.emplace_back(context.Share(*constant));
  }
}

std::vector<Buffer> BoundProgram::Run(const GraphCall& call, Trace* trace) const {
  std::vector<Buffer> arguments;
  arguments.reserve(sources_.size());
  for (const auto& source : sources_) {
    if (const auto* variable = std::get_if<VariableSource>(&source)) {
      arguments.push_back(call.variables.values.at(variable->name)->On(executable_.device()));
    } else if (const auto* input = std::get_if<InputSource>(&source)) {
      arguments.push_back(call.inputs[input->position]);
    } else {
      arguments.push_back(std::get<Buffer>(source));
    }
  }
  return executable_.Run(arguments, trace);
}

GraphProgram::GraphProgram(GraphContext& context, const GraphCall& call, std::vector<Guard>& seen, Translate translate,
                           const std::filesystem::path& checkpoint)
    : shape_changes_(call.variables.shape_changes) {
  for (const Buffer& input : call.inputs) input_types_.push_back(input.type);
  CallEnvironment environment(context, call, seen, checkpoint);
  tensorflow::Translation translation = translate(environment);
  guards_ = seen;
  written_ = std::move(translation.written);
  bound_ = std::move(translation.bound);
  failures_ = std::move(translation.failures);
  const Region& body = translation.module.entry().body;
  const bool has_work = std::ranges::any_of(body.ops, [](const Op* op) { return op->kind != OpKind::kConstant; });
  if (has_work || !body.results.empty()) program_.emplace(context, translation.module, translation.sources);
}

bool GraphProgram::Serves(const GraphCall& call, std::vector<Guard>& seen) const {
  if (call.variables.shape_changes != shape_changes_) return false;
  if (!std::ranges::equal(call.inputs, input_types_, {}, &Buffer::type)) return false;
  for (size_t i = 0; i < guards_.size(); ++i) {
    if (i == seen.size()) seen.push_back(Observe(guards_[i].program, call));
    if (seen[i].value != guards_[i].value) return false;
  }
  return true;
}

std::vector<Buffer> GraphProgram::Run(const GraphCall& call, Variables* changed, Trace* trace) const {
  std::vector<Buffer> results = program_ ? program_->Run(call, trace) : std::vector<Buffer>();
  if (!failures_.empty()) {
    const int64_t failure = ToLiteral(results.back()).at(0).AsInt();
    if (failure != 0) throw Error(failures_.at(failure - 1));
    results.pop_back();
  }
  const size_t output_count = results.size() - written_.size();
  for (size_t i = 0; i < written_.size(); ++i) {
    results[output_count + i].ready.Wait();
    changed->Set(written_[i], results[output_count + i]);
  }
  for (const auto& [name, stored] : bound_) changed->Set(name, stored);
  results.resize(output_count);
  return results;
}

}  // namespace berth
