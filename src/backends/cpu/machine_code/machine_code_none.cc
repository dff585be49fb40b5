// For CPUs without an emitter, on which every kernel runs in precompiled loops.
#include "backends/cpu/machine_code/machine_code.h"
#include "backends/cpu/machine_code/vector_run.h"
#include "base/error.h"

namespace berth::cpu {

bool FitsMachineCode(const Step& /*step*/, const Program& /*program*/) { return false; }

std::unique_ptr<Task> MakeMachineCodeTask(std::span<const Step> /*steps*/, const Program& /*program*/,
                                          CodeMemory& /*code*/) {
  throw Internal("no step fits machine code on this CPU");
}

bool FitsVectorRun(const VectorOp& /*op*/) { return false; }

int VectorRunRegisters() { return 0; }

TileFunction CompileVectorRun(std::span<const VectorOp> /*ops*/, TileShape /*shape*/, TileSize /*largest*/,
                              int /*lane_bytes*/, CodeMemory& /*memory*/) {
  throw Internal("no op fits a generated loop on this CPU");
}

}  // namespace berth::cpu
