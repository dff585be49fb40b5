#include "runtime/memory_limit.h"

#include <atomic>

#include "base/error.h"
#include "compile/program.h"

namespace berth {
namespace {

// Shared, because an allocation may outlive its device.
struct Budget {
  std::string device_name;
  int64_t limit;
  std::atomic<int64_t> used = 0;
};

class Reservation {
 public:
  Reservation(std::shared_ptr<Budget> budget, int64_t size, std::string_view purpose)
      : budget_(std::move(budget)), size_(size) {
    int64_t used = budget_->used;
    do {
      if (size > budget_->limit - used) {
        throw ResourceExhausted("{} has no room for {} of {} bytes: it holds {} and may hold {}", budget_->device_name,
                                purpose, size, used, budget_->limit)
            .WithAdvice("Shard the arrays over more devices, free some, or raise the device's memory limit.");
      }
    } while (!budget_->used.compare_exchange_weak(used, used + size));
  }
  ~Reservation() { budget_->used -= size_; }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

 private:
  std::shared_ptr<Budget> budget_;
  int64_t size_;
};

// The device gets back the very allocation that it made, since it may look inside it.
std::shared_ptr<Allocation> Holding(std::shared_ptr<Allocation> memory, std::shared_ptr<Reservation> reservation) {
  if (memory == nullptr) return nullptr;
  Allocation* const address = memory.get();
  return {address, [memory = std::move(memory), reservation = std::move(reservation)](Allocation*) mutable {
            memory.reset();
            reservation.reset();
          }};
}

int64_t ConstantBytes(const Program& program) {
  int64_t bytes = 0;
  for (const Program::Constant& constant : program.constants) bytes += constant.value.type().byte_size();
  return bytes;
}

class LimitedProgram final : public LoadedProgram {
 public:
  LimitedProgram(Device& device, const std::shared_ptr<const Program>& program, const std::shared_ptr<Budget>& budget)
      : budget_(budget),
        arena_size_(program->arena_size),
        constants_(budget, ConstantBytes(*program), "a program's constants"),
        program_(device.Load(program)) {}

  Event Run(const Launch& launch) const override {
    auto arena = std::make_shared<Reservation>(budget_, arena_size_, "a program's temporaries");
    Event done = program_->Run(launch);
    done.OnReady([arena](const Error* /*failure*/) {});
    return done;
  }

 private:
  std::shared_ptr<Budget> budget_;
  int64_t arena_size_;
  Reservation constants_;
  std::unique_ptr<LoadedProgram> program_;
};

class LimitedDevice final : public Device {
 public:
  LimitedDevice(std::unique_ptr<Device> device, int64_t bytes)
      : device_(std::move(device)), budget_(std::make_shared<Budget>()) {
    budget_->device_name = device_->info().name();
    budget_->limit = bytes;
  }

  const DeviceInfo& info() const override { return device_->info(); }
  const Target& target() const override { return device_->target(); }

  std::shared_ptr<Allocation> Allocate(int64_t size) override {
    auto reservation = std::make_shared<Reservation>(budget_, size, "an array");
    return Holding(device_->Allocate(size), std::move(reservation));
  }

  std::shared_ptr<Allocation> Borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) override {
    auto reservation = std::make_shared<Reservation>(budget_, std::ssize(bytes), "an array");
    return Holding(device_->Borrow(bytes, std::move(owner)), std::move(reservation));
  }

  Event Upload(std::span<const std::byte> from, std::shared_ptr<Allocation> to) override {
    return device_->Upload(from, std::move(to));
  }

  Event Download(std::shared_ptr<Allocation> from, std::span<std::byte> to, Event after) override {
    return device_->Download(std::move(from), to, std::move(after));
  }

  std::unique_ptr<LoadedProgram> Load(std::shared_ptr<const Program> program) override {
    return std::make_unique<LimitedProgram>(*device_, program, budget_);
  }

 private:
  std::unique_ptr<Device> device_;
  std::shared_ptr<Budget> budget_;
};

}  // namespace

std::unique_ptr<Device> LimitMemory(std::unique_ptr<Device> device, int64_t bytes) {
  return std::make_unique<LimitedDevice>(std::move(device), bytes);
}

}  // namespace berth
