// For CPUs without an emitter, on which every kernel runs in tiles.
#include "backends/cpu/machine_code/machine_code.h"
#include "base/error.h"

namespace berth::cpu {

bool FitsMachineCode(const Step& /*step*/, const Program& /*program*/) { return false; }

std::unique_ptr<Task> MakeMachineCodeTask(std::span<const Step> /*steps*/, const Program& /*program*/) {
  throw Internal("no step fits machine code on this CPU");
}

}  // namespace berth::cpu
