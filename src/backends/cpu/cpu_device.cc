#include "backends/cpu/cpu_device.h"

#include <cstring>

#include "backends/cpu/cpu_program.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/instruction_set.h"
#include "base/thread_pool.h"

namespace berth::cpu {
namespace {

class BorrowedMemory final : public Allocation {
 public:
  BorrowedMemory(const std::byte* address, std::shared_ptr<const void> owner)
      : address_(const_cast<std::byte*>(address)), owner_(std::move(owner)) {}

  std::byte* address() const override { return address_; }
  bool is_owned() const override { return false; }

 private:
  std::byte* address_;
  std::shared_ptr<const void> owner_;
};

// Runs everything on the caller's thread, with the pool's help, so its events are always ready.
class CpuDevice final : public Device {
 public:
  CpuDevice(int ordinal, int thread_count)
      : info_{.kind = "cpu",
              .ordinal = ordinal,
              .description = fmt::format("{} thread{}", thread_count, thread_count == 1 ? "" : "s"),
              .shares_host_memory = true},
        pool_(thread_count) {}

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return target_; }

  std::shared_ptr<Allocation> Allocate(int64_t size) override { return std::make_shared<HostMemory>(size); }

  std::shared_ptr<Allocation> Borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) override {
    // Any element type is aligned at 8 bytes, and the rest of a page can be read wherever its start can.
    constexpr uintptr_t kSmallestPage = 4096;
    const auto begin = reinterpret_cast<uintptr_t>(bytes.data());
    const uintptr_t last = begin + bytes.size() - 1;
    const bool has_slack = last / kSmallestPage == (last + kReadableSlack) / kSmallestPage;
    if (bytes.empty() || begin % 8 != 0 || !has_slack) return nullptr;
    return std::make_shared<BorrowedMemory>(bytes.data(), std::move(owner));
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
  Target target_{.contraction_types = {ElementType::kF32, ElementType::kF64},
                 .min_contraction_size = 512,
                 .max_revisited_row = 32768,
                 .alignment = kAlignment};
  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Device> CreateDevice(int ordinal, int thread_count) {
  ChosenInstructionSet();
  return std::make_unique<CpuDevice>(ordinal, thread_count);
}

}  // namespace berth::cpu
