#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "compile/parallel_program.h"
#include "runtime/parallel_executable.h"

namespace berth {

// A whole array for a group of devices. It starts out on the host or as a program's result, and remembers the shares
// that devices have of it. Weights are thus uploaded once, and a replica that wrote a variable reads its own copy next
// time. Its contents never change once they are set. Any thread may use it.
class SpreadArray final : public Allocation {
 public:
  // Neither is of use to the host, which has to download.
  std::byte* address() const override { return nullptr; }
  bool is_owned() const override { return false; }

  void SetBytes(std::span<const std::byte> bytes, std::shared_ptr<const void> owner);
  // A share for each participant, which is empty where it has no tile.
  void SetShares(const Distribution& distribution, std::vector<Buffer> shares);

  // Likewise, making the shares that are missing. A tile is uploaded once, and spreads from there as in a tree.
  std::vector<Buffer> SharesFor(const Distribution& distribution, std::span<Device* const> devices, RunCounts& counts);
  void CopyTo(std::span<std::byte> bytes);

 private:
  void CopyFromShares(std::span<std::byte> bytes) const;
  Buffer UploadTile(const Distribution& distribution, int64_t tile, Device& device, const Buffer* nearby,
                    RunCounts& counts);

  std::mutex mutex_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  bool is_on_host_ = false;
  Distribution distribution_;
  std::vector<Buffer> shares_;
};

}  // namespace berth
