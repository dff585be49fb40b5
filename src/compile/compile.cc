#include "compile/compile.h"

#include "compile/complex/split_complex.h"
#include "compile/fuse/fusion.h"
#include "compile/lower/lower.h"
#include "compile/memory/plan_memory.h"
#include "compile/rewrite/prune.h"
#include "compile/schedule/blockwise.h"

namespace berth {
namespace {

bool IsDonated(const Attributes& attributes) {
  return attributes.Find("tf.aliasing_output") != nullptr || attributes.Find("jax.buffer_donor") != nullptr;
}

void AddLeaves(const Type& type, std::vector<Type>& leaves) {
  for (const Type& member : type.members()) AddLeaves(member, leaves);
  if (type.kind() != Type::Kind::kTuple) leaves.push_back(type);
}

// The declared types with their tuples flattened, and with the sizes that lowering found.
std::vector<Type> Signature(const Values& declared, const Values& lowered) {
  std::vector<Type> types;
  for (const Value* value : declared) AddLeaves(value->type, types);
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i].is_tensor()) types[i] = types[i].WithDims(lowered[i]->type.dims());
  }
  return types;
}

}  // namespace

Program Compile(const Module& module, const Target& target, const CompileOptions& options) {
  Function lowered = Lower(module, target, options);
  Program program = SignatureOf(module, lowered, options);
  lowered = SplitComplex(std::move(lowered), options.optimize);
  Schedule(lowered, module.entry().argument_attributes, target, options, program);
  return program;
}

Program SignatureOf(const Module& module, const Function& lowered, const CompileOptions& options) {
  const Function& entry = module.entry();
  Program program;
  program.name = module.name.empty() ? entry.name : module.name;
  program.flushes_subnormals = options.flush_subnormals;
  program.parameter_types = Signature(entry.body.arguments, lowered.body.arguments);
  program.result_types = Signature(entry.body.results, lowered.body.results);
  return program;
}

void Schedule(const Function& lowered, std::span<const Attributes> argument_attributes, const Target& target,
              const CompileOptions& options, Program& program) {
  Fuse(Prune(lowered, options.optimize), target, options.optimize, program);
  if (argument_attributes.size() == program.parameters.size()) {
    for (size_t i = 0; i < program.parameters.size(); ++i) {
      program.parameters[i].is_donated = IsDonated(argument_attributes[i]);
    }
  }
  if (options.optimize) RunInBlocks(program, target);
  PlanMemory(program, target);
}

}  // namespace berth
