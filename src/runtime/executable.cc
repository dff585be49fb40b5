#include "runtime/executable.h"

#include "compile/compile.h"

namespace berth {
namespace {

void AddSteps(const Program& program, const Block& block, int depth, std::vector<ProgramSummary::Step>& steps) {
  for (const Step& step : block.steps) {
    steps.push_back({NameOf({&step, 1}), Describe(step, program), depth});
    for (const Block* inner : BlocksOf(step)) AddSteps(program, *inner, depth + 1, steps);
  }
}

// Callers hold a quantized tensor as its integers, and a token as any empty buffer.
bool Fits(const Type& argument, const Type& parameter) {
  if (!parameter.is_tensor()) return argument.element_count() == 0;
  return argument.element() == parameter.element() && argument.dims() == parameter.dims();
}

void CheckArguments(const Program& program, const Device& device, std::span<const Buffer> arguments) {
  if (arguments.size() != program.parameter_types.size()) {
    throw InvalidArgument("{} takes {} arguments, got {}", program.name, program.parameter_types.size(),
                          arguments.size())
        .WithAdvice("Pass one array for each parameter; `berth inspect` lists them.");
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!Fits(arguments[i].type, program.parameter_types[i])) {
      throw InvalidArgument("argument {} of {} must be {}, got {}", i, program.name, program.parameter_types[i],
                            arguments[i].type)
          .WithAdvice("Pass an array of that shape and type, or compile the program for this one.");
    }
    if (arguments[i].device != &device) {
      throw InvalidArgument("argument {} of {} is on {}, and the program runs on {}", i, program.name,
                            arguments[i].device->info().name(), device.info().name())
          .WithAdvice("Copy the array to that device first.");
    }
  }
}

// Memory that a program may write over, holding what `argument` does.
std::shared_ptr<Allocation> Exclusive(const Buffer& argument) {
  if (argument.memory.use_count() == 1 && argument.memory->is_owned()) return argument.memory;
  std::vector<std::byte> bytes(argument.type.byte_size());
  CopyToHost(argument, bytes);
  return CopyToDevice(*argument.device, argument.type, bytes).memory;
}

}  // namespace

std::shared_ptr<const Program> Device::Compile(const Module& module, const CompileOptions& options) const {
  return std::make_shared<const Program>(berth::Compile(module, target(), options));
}

Executable::Executable(const Module& module, Device& device, const CompileOptions& options)
    : Executable(device.Compile(module, options), device) {}

Executable::Executable(std::shared_ptr<const Program> program, Device& device)
    : device_(&device), program_(std::move(program)), loaded_(device.Load(program_)) {}

const std::string& Executable::name() const { return program_->name; }
const std::vector<Type>& Executable::parameter_types() const { return program_->parameter_types; }
const std::vector<Type>& Executable::result_types() const { return program_->result_types; }
bool Executable::donates(size_t parameter) const { return program_->parameters[parameter].is_donated; }

ProgramSummary Executable::Summarize() const {
  ProgramSummary summary{.arena_bytes = program_->arena_size, .placement = loaded_->Placement()};
  AddSteps(*program_, program_->main, 0, summary.steps);
  for (const Type& type : parameter_types()) summary.parameter_bytes += type.byte_size();
  for (const Type& type : result_types()) summary.result_bytes += type.byte_size();
  for (const Program::Constant& constant : program_->constants)
    summary.constant_bytes += constant.value.type().byte_size();
  return summary;
}

std::vector<Buffer> Executable::Run(std::span<const Buffer> arguments, Trace* trace) const {
  PreparedRun run = Prepare(arguments);
  const Event done = Start(run, trace, nullptr);
  return Results(std::move(run), done);
}

PreparedRun Executable::Prepare(std::span<const Buffer> arguments) const {
  CheckArguments(*program_, *device_, arguments);
  PreparedRun run;
  for (size_t i = 0; i < arguments.size(); ++i) {
    run.parameters.push_back(program_->parameters[i].is_overwritten ? Exclusive(arguments[i]) : arguments[i].memory);
    run.after.push_back(arguments[i].ready);
  }
  for (size_t i = 0; i < result_types().size(); ++i) {
    const std::optional<int> donor = program_->result_donors[i];
    run.results.push_back(donor ? run.parameters[*donor] : device_->Allocate(result_types()[i].byte_size()));
  }
  return run;
}

Event Executable::Start(const PreparedRun& run, Trace* trace, const Participant* participant) const {
  return loaded_->Run({run.parameters, run.results, run.after, trace, participant});
}

std::vector<Buffer> Executable::Results(PreparedRun&& run, const Event& done) const {
  std::vector<Buffer> results;
  results.reserve(run.results.size());
  for (size_t i = 0; i < run.results.size(); ++i) {
    results.push_back({result_types()[i], device_, std::move(run.results[i]), done});
  }
  return results;
}

}  // namespace berth
