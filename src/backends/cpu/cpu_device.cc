#include "backends/cpu/cpu_device.h"

#include <cstring>

#include "backends/cpu/cpu_program.h"
#include "backends/cpu/foreign_memory.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/instruction_set.h"
#include "base/affinity.h"
#include "base/thread_pool.h"
#include "runtime/host_view.h"

namespace berth::cpu {
namespace {

// Runs everything on the caller's thread, with the pool's help, so its events are always ready.
class CpuDevice final : public Device {
 public:
  CpuDevice(int ordinal, int thread_count, std::vector<int> cpus)
      : info_{.kind = "cpu",
              .ordinal = ordinal,
              .description = fmt::format("{} thread{}", thread_count, thread_count == 1 ? "" : "s"),
              .shares_host_memory = true,
              .cpus = std::move(cpus)},
        pool_(thread_count) {
    if (info_.cpus.empty()) return;
    // The first loop starts the workers, which inherit where they may run.
    const ScopedAffinity affinity(info_.cpus);
    pool_.ParallelFor(thread_count, [](int64_t /*index*/) {});
  }

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return target_; }

  std::shared_ptr<Allocation> Allocate(int64_t size) override { return std::make_shared<HostMemory>(size); }

  std::shared_ptr<Allocation> Borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) override {
    return CanReadInPlace(bytes) ? std::make_shared<HostView>(bytes.data(), std::move(owner)) : nullptr;
  }

  Event Upload(std::span<const std::byte> from, std::shared_ptr<Allocation> to) override {
    CopyBytes(pool_, from.data(), to->address(), std::ssize(from));
    return {};
  }

  Event Download(std::shared_ptr<Allocation> from, std::span<std::byte> to, Event after) override {
    after.Wait();
    CopyBytes(pool_, from->address(), to.data(), std::ssize(to));
    return {};
  }

  std::unique_ptr<LoadedProgram> Load(std::shared_ptr<const Program> program) override {
    return LoadProgram(std::move(program), pool_, info_.name());
  }

 private:
  DeviceInfo info_;
  Target target_{.contraction_types = {ElementType::kF32, ElementType::kF64, ElementType::kI32, ElementType::kU32},
                 .min_contraction_size = 512,
                 .max_revisited_row = 32768,
                 .max_scatter_parts = 8,
                 .block_bytes = 256 << 10,
                 .alignment = kAlignment};
  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Device> CreateDevice(int ordinal, int thread_count, std::vector<int> cpus) {
  ChosenInstructionSet();
  return std::make_unique<CpuDevice>(ordinal, thread_count, std::move(cpus));
}

}  // namespace berth::cpu
