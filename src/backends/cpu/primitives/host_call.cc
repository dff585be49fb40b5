#include "backends/cpu/primitives/host_call.h"

#include <absl/container/inlined_vector.h>

#include "backends/cpu/cpu_program.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/host_functions.h"

namespace berth::cpu {
namespace {

std::vector<Type> WithTokens(std::vector<Type> types, const Dims& positions) {
  for (const int64_t position : positions) {
    if (position < std::ssize(types)) types[position] = Type::Token();
  }
  return types;
}

class HostCallTask final : public Task {
 public:
  HostCallTask(const Step& step, const Program& program)
      : call_(std::get<Primitive>(step.work)),
        aliases_(call_.attributes.Ints("aliases")),
        location_(step.sources.empty() ? nullptr : step.sources.front()),
        operands_(PlacesOf(step.reads, program)),
        results_(PlacesOf(step.writes, program)) {
    const Attributes& attributes = call_.attributes;
    const HostCallSite site = {.operand_types = WithTokens(call_.operand_types, attributes.Ints("operand_tokens")),
                               .result_types = WithTokens(call_.result_types, attributes.Ints("result_tokens")),
                               .config = attributes.Dictionary("config")};
    try {
      function_ = BindHostFunction(attributes.String("call_target_name"), site);
    } catch (const Error& error) {
      throw Located(error);
    }
  }

  void Run(const RunContext& context) const override {
    absl::InlinedVector<std::byte*, 8> operands;
    absl::InlinedVector<std::byte*, 8> results;
    for (const Place& place : operands_) operands.push_back(context.At(place));
    for (const Place& place : results_) results.push_back(context.At(place));
    // A function that works in place is given one array as both. The operand's own may be read by later steps.
    for (size_t i = 0; i < results.size(); ++i) {
      if (aliases_[i] < 0) continue;
      CopyBytes(context.pool, operands[aliases_[i]], results[i], call_.result_types[i].byte_size());
      operands[aliases_[i]] = results[i];
    }
    const SubnormalMode ordinary_arithmetic(/*flushes=*/false);
    try {
      function_(operands, results);
    } catch (const Error& error) {
      throw Located(error);
    }
  }

 private:
  Error Located(const Error& error) const {
    return error.WithContext(Info(call_.op).name).WithContext(ToString(location_));
  }

  const Primitive& call_;
  const Dims& aliases_;
  Location location_;
  std::vector<Place> operands_;
  std::vector<Place> results_;
  HostFunction function_;
};

}  // namespace

std::unique_ptr<Task> MakeHostCallTask(const Step& step, const Program& program) {
  return std::make_unique<HostCallTask>(step, program);
}

}  // namespace berth::cpu
