#include "node/volumes/reservation.h"

#include <endian.h>
#include <scsi/sg.h>
#include <sys/ioctl.h>

#include <array>
#include <optional>

namespace berth::node {
namespace {

// The layouts are those of PERSISTENT RESERVE IN and OUT in SCSI Primary Commands (SPC-4).
constexpr uint8_t kReserveIn = 0x5e;
constexpr uint8_t kReserveOut = 0x5f;
constexpr uint8_t kReadReservation = 1;
enum class Action : uint8_t { kReserve = 1, kClear = 3, kRegisterIgnoringKey = 6 };
constexpr uint8_t kWriteExclusiveRegistrantsOnly = 5;

// Both commands move 24 bytes, which are three big-endian words.
using Words = std::array<uint64_t, 3>;

uint8_t SenseKey(std::span<const uint8_t> sense) {
  const bool has_descriptors = (sense[0] & 0x7f) >= 0x72;
  return sense[has_descriptors ? 1 : 2] & 0xf;
}

// Returns false on a reservation conflict.
bool Send(const BlockDevice& path, uint8_t opcode, uint8_t action, uint8_t type, Words& data) {
  constexpr uint8_t kCheckCondition = 0x02;
  constexpr uint8_t kConflict = 0x18;
  constexpr uint8_t kIllegalRequest = 5;
  constexpr uint8_t kUnitAttention = 6;
  constexpr int kAttempts = 8;
  const Descriptor device = Open(path.node(), O_RDONLY | O_NONBLOCK);
  std::array<uint8_t, 10> command = {opcode, action, type, 0, 0, 0, 0, 0, sizeof(Words), 0};
  for (int attempt = 1;; ++attempt) {
    std::array<uint8_t, 32> sense = {};
    sg_io_hdr request = {.interface_id = 'S',
                         .dxfer_direction = opcode == kReserveIn ? SG_DXFER_FROM_DEV : SG_DXFER_TO_DEV,
                         .cmd_len = command.size(),
                         .mx_sb_len = sense.size(),
                         .dxfer_len = sizeof(Words),
                         .dxferp = data.data(),
                         .cmdp = command.data(),
                         .sbp = sense.data(),
                         .timeout = 30'000};
    Check(ioctl(device.get(), SG_IO, &request), "send a reservation command to", path.node());
    if (request.status == kConflict) return false;
    if ((request.info & SG_INFO_OK_MASK) == SG_INFO_OK) return true;
    const uint8_t key = request.status == kCheckCondition ? SenseKey(sense) : 0;
    // The target reports each earlier event, such as a login, by failing one command.
    if (key == kUnitAttention && attempt < kAttempts) continue;
    if (key == kIllegalRequest) {
      throw FailedPrecondition("the target has no persistent reservations, so a second writer could not be kept out")
          .WithAdvice(
              "Enable them on the target. To go without, set the annotation berth.dev/fencing: \"false\" on the "
              "PersistentVolume, and make sure yourself that one machine uses it.");
    }
    throw Error(ErrorCode::kSystem,
                fmt::format("a reservation command to {} failed: status {:#x}, host status {:#x}, sense key {:#x}",
                            path.node().string(), request.status, request.host_status, key))
        .WithAdvice("Check the connection to the target, and the target's log.");
  }
}

std::optional<uint64_t> ReadHolder(const BlockDevice& path) {
  Words data = {};
  Send(path, kReserveIn, kReadReservation, 0, data);
  const bool is_reserved = static_cast<uint32_t>(be64toh(data[0])) != 0;
  return is_reserved ? std::optional(be64toh(data[1])) : std::nullopt;
}

bool Change(const BlockDevice& path, Action action, uint64_t key, uint64_t new_key = 0) {
  Words data = {htobe64(key), htobe64(new_key), 0};
  const uint8_t type = action == Action::kReserve ? kWriteExclusiveRegistrantsOnly : 0;
  return Send(path, kReserveOut, static_cast<uint8_t>(action), type, data);
}

// A key of zero unregisters.
void Register(const BlockDevice& path, uint64_t key) { Change(path, Action::kRegisterIgnoringKey, 0, key); }

}  // namespace

void Reserve(std::span<const BlockDevice> paths, uint64_t key, const std::string& volume_name) {
  std::optional<uint64_t> holder = ReadHolder(paths.front());
  if (!holder || holder == key) {
    for (const BlockDevice& path : paths) Register(path, key);
    // It conflicts if another machine was quicker, but also if this one holds it through an earlier session.
    Change(paths.front(), Action::kReserve, key);
    holder = ReadHolder(paths.front());
    if (holder == key) return;
    for (const BlockDevice& path : paths) Register(path, 0);
  }
  throw ResourceExhausted("another machine has reserved the disk, with the key {:#x}", holder.value_or(0))
      .WithAdvice(
          fmt::format("Stop its pod. If that machine is dead, run `berth volume release MANIFEST {}`.", volume_name));
}

void Reregister(const BlockDevice& path, uint64_t key) {
  if (ReadHolder(path) == key) Register(path, key);
}

void Unreserve(const BlockDevice& path, uint64_t key) {
  if (ReadHolder(path) == key) {
    // Clearing also removes the registrations of paths that have failed.
    ClearReservation(path, key);
  } else {
    Register(path, 0);
  }
}

void ClearReservation(const BlockDevice& path, uint64_t key) {
  Register(path, key);
  if (!Change(path, Action::kClear, key)) throw SystemError(EBUSY, "cannot clear the reservation");
}

}  // namespace berth::node
