// A TensorFlow graph, translated and compiled for the call at hand.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "api/session/summary_log.h"
#include "api/session/variables.h"
#include "import/tensorflow/files/checkpoint.h"
#include "import/tensorflow/translate.h"
#include "runtime/executable.h"

namespace berth {

// What all the programs of one model share. Safe to use from any thread.
class GraphContext {
 public:
  GraphContext(Device& device, const std::filesystem::path& log_folder)
      : device(device), log(log_folder.empty() ? nullptr : std::make_unique<SummaryLog>(log_folder)) {}

  // A constant that lies in the model's file reaches the device once, however many programs use it.
  Buffer Share(const HostTensor& constant);

  Device& device;
  const std::unique_ptr<SummaryLog> log;  // Null if summaries are dropped.

 private:
  std::mutex mutex_;
  absl::flat_hash_map<const std::byte*, Buffer> constants_;
};

// What one call gives a program.
struct GraphCall {
  std::span<const Buffer> inputs;
  const Variables& variables;
};

// A compiled module, and where its arguments come from.
class BoundProgram {
 public:
  BoundProgram(GraphContext& context, const Module& module, std::span<const tensorflow::Source> sources);

  std::vector<Buffer> Run(const GraphCall& call, Trace* trace = nullptr) const;
  ProgramSummary Summarize() const { return executable_.Summarize(); }

 private:
  std::vector<std::variant<tensorflow::InputSource, tensorflow::VariableSource, Buffer>> sources_;
  Executable executable_;
};

// A value that a shape was computed from, such as how many elements of a mask are true, and the program that gives it.
struct Guard {
  std::shared_ptr<const BoundProgram> program;
  Literal value;
};

// Any number of threads may use one at once.
class GraphProgram {
 public:
  using Translate = absl::FunctionRef<tensorflow::Translation(tensorflow::Environment&)>;

  // Translation asks for the same values in the same order until it gets a different answer. So the guards of all of a
  // signature's programs form a tree, and `seen` is the path through it that this call has taken so far. Both of these
  // extend it. The checkpoint, which is opened if it is needed, is given only while the model is restored.
  GraphProgram(GraphContext& context, const GraphCall& call, std::vector<Guard>& seen, Translate translate,
               const std::filesystem::path& checkpoint = {});
  bool Serves(const GraphCall& call, std::vector<Guard>& seen) const;

  bool changes_variables() const { return !written_.empty() || !bound_.empty(); }
  ProgramSummary Summarize() const { return program_ ? program_->Summarize() : ProgramSummary(); }

  // Returns the outputs. If it succeeds, it sets the variables that it changes in `changed`.
  std::vector<Buffer> Run(const GraphCall& call, Variables* changed, Trace* trace) const;

 private:
  std::vector<Type> input_types_;
  int64_t shape_changes_;
  std::vector<Guard> guards_;

  std::optional<BoundProgram> program_;  // None if there is nothing to compute.
  std::vector<std::string> written_;
  std::vector<std::pair<std::string, HostTensor>> bound_;
  std::vector<Error> failures_;
};

}  // namespace berth
