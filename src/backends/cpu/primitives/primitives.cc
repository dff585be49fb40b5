#include "backends/cpu/primitives/primitives.h"

#include <absl/container/inlined_vector.h>

#include "backends/cpu/collectives/communication.h"
#include "backends/cpu/lapack/lapack.h"
#include "backends/cpu/primitives/host_call.h"
#include "base/error.h"
#include "compile/core/communication.h"

namespace berth::cpu {
namespace {

PrimitiveFunction* FindPrimitive(OpKind op) {
  // clang-format off
  switch (op) {
    case OpKind::kArgsort:         return RunArgsort;
    case OpKind::kCholesky:        return RunCholesky;
    case OpKind::kCustomCall:      return RunLapackCall;
    case OpKind::kFft:             return RunFft;
    case OpKind::kRng:             return RunRandomKey;
    case OpKind::kScan:            return RunScan;
    case OpKind::kTriangularSolve: return RunTriangularSolve;
    default:                       throw Unimplemented("{} is not supported on the CPU", Info(op).name);
  }
  // clang-format on
}

class PrimitiveTask final : public Task {
 public:
  PrimitiveTask(const Step& step, const Program& program)
      : primitive_(std::get<Primitive>(step.work)),
        function_(FindPrimitive(primitive_.op)),
        operands_(PlacesOf(step.reads, program)),
        results_(PlacesOf(step.writes, program)) {}

  void Run(const RunContext& context) const override {
    absl::InlinedVector<std::byte*, 8> operands;
    absl::InlinedVector<std::byte*, 8> results;
    for (const Place& place : operands_) operands.push_back(context.At(place));
    for (const Place& place : results_) results.push_back(context.At(place));
    function_({primitive_, operands, results, context.pool});
  }

 private:
  const Primitive& primitive_;
  PrimitiveFunction* function_;
  std::vector<Place> operands_;
  std::vector<Place> results_;
};

}  // namespace

std::unique_ptr<Task> MakePrimitiveTask(const Step& step, const Program& program) {
  const auto& primitive = std::get<Primitive>(step.work);
  if (IsCommunication(primitive.op)) return MakeCommunicationTask(step, program);
  if (primitive.op == OpKind::kCustomCall && !IsLapackCall(primitive)) return MakeHostCallTask(step, program);
  return std::make_unique<PrimitiveTask>(step, program);
}

}  // namespace berth::cpu
