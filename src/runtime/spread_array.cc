#include "runtime/spread_array.h"

#include <cstring>
#include <map>

#include "base/strided_copy.h"
#include "compile/core/points.h"

namespace berth {
namespace {

// Where a tile lies in the whole array.
Window WindowOf(const Distribution& distribution, int64_t tile) {
  if (distribution.window) return *distribution.window;
  Dims dims = distribution.type.dims();
  AffineIndex layout = AffineIndex::Dense(dims);
  for (size_t dim = dims.size(); dim-- > 0; tile /= distribution.cuts[dim]) {
    dims[dim] /= distribution.cuts[dim];
    layout.offset += tile % distribution.cuts[dim] * dims[dim] * layout.strides[dim];
  }
  return {distribution.type.is_tensor() ? distribution.type.WithDims(dims) : distribution.type, layout};
}

bool HaveSameTiles(const Distribution& a, const Distribution& b) {
  const auto is_whole = [](const Distribution& one) { return Product(one.cuts) == 1 && !one.window; };
  return (is_whole(a) && is_whole(b)) || (a.type == b.type && a.cuts == b.cuts && a.window == b.window);
}

}  // namespace

void SpreadArray::SetBytes(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  const std::lock_guard lock(mutex_);
  bytes_ = bytes;
  owner_ = std::move(owner);
  is_on_host_ = true;
  shares_.clear();
}

void SpreadArray::SetShares(const Distribution& distribution, std::vector<Buffer> shares) {
  const std::lock_guard lock(mutex_);
  distribution_ = distribution;
  shares_ = std::move(shares);
}

void SpreadArray::CopyTo(std::span<std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  if (!is_on_host_) return CopyFromShares(bytes);
  std::ranges::copy(bytes_, bytes.begin());
}

void SpreadArray::CopyFromShares(std::span<std::byte> bytes) const {
  std::vector<bool> is_copied(Product(distribution_.cuts));
  const int64_t width = ByteWidth(distribution_.type.element());
  for (size_t i = 0; i < shares_.size() && !bytes.empty(); ++i) {
    const int64_t tile = distribution_.tiles[i];
    if (tile == Distribution::kNoTile || is_copied[tile]) continue;
    is_copied[tile] = true;
    const auto [type, layout] = WindowOf(distribution_, tile);
    if (AffineIndex{0, layout.strides}.IsDense(type.dims())) {
      CopyToHost(shares_[i], bytes.subspan(layout.offset * width, type.byte_size()));
      continue;
    }
    std::vector<std::byte> dense(type.byte_size());
    CopyToHost(shares_[i], dense);
    const int64_t row_size = type.dims().back() * width;
    const std::byte* row = dense.data();
    ForEachPoint(std::span(type.dims()).first(type.rank() - 1), [&, &layout = layout](const Dims& point) {
      std::memcpy(&bytes[PositionAt(layout, point) * width], std::exchange(row, row + row_size), row_size);
    });
  }
}

Buffer SpreadArray::UploadTile(const Distribution& distribution, int64_t tile, Device& device, const Buffer* nearby,
                               RunCounts& counts) {
  const auto [type, layout] = WindowOf(distribution, tile);
  const int64_t size = type.byte_size();
  const int width = ByteWidth(type.element());
  if (size == 0) return {type, &device, device.Allocate(0)};
  if (!is_on_host_ && nearby == nullptr) {
    const auto whole = std::make_shared<std::vector<std::byte>>(distribution_.type.byte_size());
    CopyFromShares(*whole);
    bytes_ = *whole;
    owner_ = whole;
    is_on_host_ = true;
  }
  const bool lies_together = is_on_host_ && AffineIndex{0, layout.strides}.IsDense(type.dims());
  const std::span<const std::byte> run = lies_together ? bytes_.subspan(layout.offset * width, size) : bytes_;
  if (std::shared_ptr<Allocation> in_place = lies_together ? device.Borrow(run, owner_) : nullptr) {
    return {type, &device, std::move(in_place)};
  }
  if (nearby != nullptr) {
    counts.bytes_between_devices += size;
    return CopyBetweenDevices(*nearby, device);
  }
  counts.bytes_uploaded += size;
  if (lies_together) return CopyToDevice(device, type, run);
  Dims strides = layout.strides;
  for (int64_t& stride : strides) stride *= width;
  std::vector<std::byte> dense(size);
  CopyToDense({bytes_.data() + layout.offset * width, width, type.dims(), strides}, dense.data());
  return CopyToDevice(device, type, dense);
}

std::vector<Buffer> SpreadArray::SharesFor(const Distribution& distribution, std::span<Device* const> devices,
                                           RunCounts& counts) {
  const std::lock_guard lock(mutex_);
  std::map<int64_t, std::vector<Buffer>> holders;  // By tile.
  for (size_t i = 0; i < shares_.size() && HaveSameTiles(distribution, distribution_); ++i) {
    if (distribution_.tiles[i] != Distribution::kNoTile) holders[distribution_.tiles[i]].push_back(shares_[i]);
  }
  std::vector<Buffer> shares(devices.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    if (distribution.tiles[i] == Distribution::kNoTile) continue;
    std::vector<Buffer>& copies = holders[distribution.tiles[i]];
    const auto own = std::ranges::find(copies, devices[i], &Buffer::device);
    if (own != copies.end()) {
      shares[i] = *own;
      continue;
    }
    const Buffer* parent = copies.empty() ? nullptr : &copies[(copies.size() - 1) / 2];
    shares[i] = UploadTile(distribution, distribution.tiles[i], *devices[i], parent, counts);
    copies.push_back(shares[i]);
  }
  // The new shares replace the old ones, unless they would leave a part of the array nowhere.
  const bool has_any = std::ranges::any_of(shares, [](const Buffer& share) { return share.memory != nullptr; });
  if (has_any && (is_on_host_ || !distribution.window)) {
    distribution_ = distribution;
    shares_ = shares;
  }
  return shares;
}

}  // namespace berth
