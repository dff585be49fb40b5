// A SavedModel or a frozen graph as a model: its variables, and the programs that its signatures have been compiled to.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "api/device_group.h"
#include "api/session/graph_program.h"
#include "api/session/model.h"

namespace berth {
namespace {

using tensorflow::SavedModel;
using tensorflow::SignatureDef;

// For each signature.
constexpr size_t kMaxKeptPrograms = 32;

// A port of another type makes its signature one that is refused.
std::vector<TensorSpec> SpecsOf(const std::vector<tensorflow::Port>& ports) {
  std::vector<TensorSpec> specs;
  for (const tensorflow::Port& port : ports) {
    const std::optional<ElementType> element = tensorflow::NumericType(port.type);
    if (element) specs.push_back({port.name, Type(*element, port.shape.value_or(Dims())), port.shape.has_value()});
  }
  return specs;
}

// Jobs and tasks are not compared: the model's were in another process.
bool Provides(const Device& device, std::string_view name) {
  const DeviceName given = DeviceName::Parse(name);
  const auto* group = dynamic_cast<const DeviceGroup*>(&device);
  if (group == nullptr) return DeviceName{.type = given.type, .index = given.index}.Matches(FullName(device));
  return (!given.type && !given.index) || group->FindMember(std::string(name));
}

class TensorflowModel final : public Session::Model {
 public:
  TensorflowModel(std::unique_ptr<SavedModel> model, Device& device, const SessionOptions& options)
      : model_(std::move(model)), context_(device, options.log_folder), entries_(model_->signatures.size()) {
    for (const SignatureDef& signature : model_->signatures) {
      signatures.push_back({signature.name, SpecsOf(signature.inputs), SpecsOf(signature.outputs)});
    }
    const size_t chosen = &FindSignature(signatures, options.signature) - signatures.data();
    Require(chosen);
    AddWarnings(entries_[chosen].survey, options);
    if (model_->restore) RunAtLoad(tensorflow::TranslateRestoring, model_->checkpoint);
    if (model_->initialize) RunAtLoad(tensorflow::TranslateInitializing, {});
    model_->file->Release();
  }

  void Require(size_t signature) override {
    Entry& entry = entries_[signature];
    std::call_once(entry.is_surveyed, [&] { entry.survey = SurveySignature(*model_, model_->signatures[signature]); });
    if (entry.survey.refusal) throw Error(*entry.survey.refusal);
  }

  std::vector<Buffer> Run(size_t signature, std::span<const Buffer> inputs, Trace* trace) override {
    // Whether a signature changes variables shows only once it is translated. From then on its calls take turns.
    std::atomic<bool>& takes_turns = entries_[signature].changes_variables;
    if (!takes_turns) {
      const std::shared_ptr<const Variables> variables = CurrentVariables();
      const GraphCall call{inputs, *variables};
      const std::shared_ptr<const GraphProgram> program = ProgramFor(signature, call);
      if (!program->changes_variables()) return program->Run(call, nullptr, trace);
      takes_turns = true;
    }
    const std::lock_guard turn(turn_);
    const std::shared_ptr<const Variables> variables = CurrentVariables();
    const GraphCall call{inputs, *variables};
    return RunAndCommit(*ProgramFor(signature, call), call, trace);
  }

  ProgramSummary Prepare(size_t signature, std::span<const Buffer> inputs) override {
    return ProgramFor(signature, {inputs, *CurrentVariables()})->Summarize();
  }

 private:
  using Programs = std::vector<std::shared_ptr<const GraphProgram>>;

  struct Entry {
    std::once_flag is_surveyed;
    tensorflow::Survey survey;
    std::atomic<bool> changes_variables = false;
    // The one used last comes first. The list is replaced and never changed, so it can be searched without the lock.
    std::shared_ptr<const Programs> programs = std::make_shared<const Programs>();
  };

  void AddWarnings(const tensorflow::Survey& survey, const SessionOptions& options) {
    if (survey.writes_summaries && options.log_folder.empty()) {
      warnings.push_back(FailedPrecondition("the model writes summaries, and they are dropped")
                             .WithAdvice("Give a log folder to keep them, such as with --logdir."));
    }
    std::vector<std::string_view> absent;
    for (const std::string_view name : survey.devices) {
      if (!Provides(context_.device, name)) absent.push_back(name);
    }
    if (absent.empty() || options.remaps_devices) return;
    warnings.push_back(
        NotFound("the model places work on {}, which it was not given, so that work runs on {}",
                 fmt::join(absent, ", "), context_.device.info().name())
            .WithAdvice("Name one device for all of it, as with --device, or make more with BERTH_CPU_DEVICES."));
  }

  void RunAtLoad(tensorflow::Translation (*step)(const SavedModel&, tensorflow::Environment&),
                 const std::filesystem::path& checkpoint) {
    const std::shared_ptr<const Variables> variables = CurrentVariables();
    const GraphCall call{{}, *variables};
    std::vector<Guard> seen;
    const auto translate = [&](tensorflow::Environment& environment) { return step(*model_, environment); };
    RunAndCommit(GraphProgram(context_, call, seen, translate, checkpoint), call, nullptr);
  }

  std::shared_ptr<const Variables> CurrentVariables() {
    const std::lock_guard lock(mutex_);
    return variables_;
  }

  std::vector<Buffer> RunAndCommit(const GraphProgram& program, const GraphCall& call, Trace* trace) {
    if (!program.changes_variables()) return program.Run(call, nullptr, trace);
    auto changed = std::make_shared<Variables>(call.variables);
    std::vector<Buffer> outputs = program.Run(call, changed.get(), trace);
    const std::lock_guard lock(mutex_);
    variables_ = std::move(changed);
    return outputs;
  }

  std::shared_ptr<const GraphProgram> ProgramFor(size_t signature, const GraphCall& call) {
    Entry& entry = entries_[signature];
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Programs> kept = entry.programs;
    lock.unlock();

    std::vector<Guard> seen;
    const auto found = std::ranges::find_if(*kept, [&](const auto& program) { return program->Serves(call, seen); });
    if (found != kept->end() && found == kept->begin()) return *found;
    std::shared_ptr<const GraphProgram> program = found != kept->end() ? *found : Compile(signature, call, seen);

    lock.lock();
    auto reordered = std::make_shared<Programs>(1, program);
    std::ranges::remove_copy(*entry.programs, std::back_inserter(*reordered), program);
    reordered->resize(std::min(reordered->size(), kMaxKeptPrograms));
    entry.programs = std::move(reordered);
    return program;
  }

  std::shared_ptr<const GraphProgram> Compile(size_t signature, const GraphCall& call, std::vector<Guard>& seen) {
    std::vector<Type> types;
    for (const Buffer& input : call.inputs) types.push_back(input.type);
    const auto translate = [&](tensorflow::Environment& environment) {
      return TranslateSignature(*model_, model_->signatures[signature], types, environment);
    };
    auto program = std::make_shared<const GraphProgram>(context_, call, seen, translate);
    model_->file->Release();
    return program;
  }

  const std::unique_ptr<const SavedModel> model_;
  GraphContext context_;
  std::vector<Entry> entries_;  // One for each signature.

  std::mutex turn_;   // Held throughout a call that changes variables.
  std::mutex mutex_;  // Guards the pointers to the variables and to the lists of programs.
  std::shared_ptr<const Variables> variables_ = std::make_shared<const Variables>();
};

}  // namespace

std::unique_ptr<Session::Model> LoadTensorflow(std::unique_ptr<SavedModel> model, Device& device,
                                               const SessionOptions& options) {
  return std::make_unique<TensorflowModel>(std::move(model), device, options);
}

}  // namespace berth
