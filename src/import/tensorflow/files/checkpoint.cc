#include "import/tensorflow/files/checkpoint.h"

#include <algorithm>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/protobuf.h"
#include "import/tensor_files/little_endian.h"
#include "import/tensorflow/files/masked_crc.h"
#include "import/tensorflow/files/tensor_proto.h"

namespace berth::tensorflow {
namespace {

using namespace protobuf;

enum HeaderField { kShardCount = 1, kIsBigEndian = 2 };
enum EntryField { kDataType = 1, kShape = 2, kShard = 3, kOffset = 4, kSize = 5, kChecksum = 6, kSlices = 7 };

constexpr size_t kFooterSize = 48;
constexpr uint64_t kTableMagic = 0xDB4775248B80FB57;
constexpr size_t kWordSize = 4;
// How much of a shard is in memory at a time while it is verified.
constexpr size_t kVerifiedAtOnce = 2 << 20;

Error Damaged(const std::filesystem::path& file, std::string_view fault) {
  return DataLoss("the checkpoint file {} is damaged: {}", file.string(), fault)
      .WithAdvice("Copy the model's folder again, or export the model again.");
}

std::string_view Part(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw DataLoss("it is cut short");
  return bytes.substr(offset, size);
}

uint32_t StoredChecksum(std::string_view bytes) { return DecodeLittleEndian(Part(bytes, 0, kWordSize)); }

// Takes a block's place off the front of `handle`. A byte that says how it is compressed and a checksum follow it.
std::string_view TakeBlock(std::string_view table, std::string_view& handle) {
  const uint64_t offset = TakeVarint(handle);
  const std::string_view block = Part(table, offset, TakeVarint(handle));
  const std::string_view trailer = Part(table, offset + block.size(), 1 + kWordSize);
  if (MaskCrc(Crc32c(trailer.substr(0, 1), Crc32c(block))) != StoredChecksum(trailer.substr(1))) {
    throw DataLoss("a block has the wrong checksum");
  }
  if (trailer.front() != 0) throw DataLoss("a block is compressed, which TensorFlow never does");
  return block;
}

// Each key shares a prefix with the one before. The block ends with a list of places to seek to, and its length.
void AddEntries(std::string_view block, std::map<std::string, std::string_view>& entries) {
  const uint64_t seek_count = DecodeLittleEndian(Part(block, block.size() - kWordSize, kWordSize));
  std::string_view rest = Part(block, 0, block.size() - (seek_count + 1) * kWordSize);
  std::string key;
  while (!rest.empty()) {
    const uint64_t shared_size = TakeVarint(rest);
    const uint64_t own_size = TakeVarint(rest);
    const uint64_t value_size = TakeVarint(rest);
    key.resize(Part(key, 0, shared_size).size());
    key += Part(rest, 0, own_size);
    entries.emplace_hint(entries.end(), key, Part(rest, own_size, value_size));
    rest.remove_prefix(own_size + value_size);
  }
}

DataType DataTypeOf(std::string_view entry) { return DataType{FindNumber(entry, kDataType).value_or(0)}; }
bool IsSliced(std::string_view entry) { return !FindFields(entry, kSlices).empty(); }

// The lengths are stored as varints, and summed as 32-bit numbers.
uint32_t ChecksumOfStrings(std::string_view bytes, int64_t count) {
  uint32_t checksum = 0;
  for (int64_t i = 0; i < count; ++i) checksum = Crc32c(EncodeLittleEndian(TakeVarint(bytes), kWordSize), checksum);
  return Crc32c(bytes, checksum);
}

}  // namespace

Checkpoint::Checkpoint(const std::filesystem::path& prefix)
    : index_path_(prefix.string() + ".index"), index_(index_path_) {
  try {
    ReadIndex();
  } catch (const Error& error) {
    throw Damaged(index_path_, error.summary());
  }
  OpenShards(prefix);

  // In the order of the files, so that each page is mapped once, and released soon after.
  std::vector<std::tuple<const Shard*, int64_t, const std::string*>> places;
  for (const auto& [key, entry] : entries_) {
    if (key.empty() || IsSliced(entry)) continue;
    places.emplace_back(&ShardOf(entry), FindNumber(entry, kOffset).value_or(0), &key);
  }
  std::ranges::sort(places);
  size_t unreleased = 0;
  for (const auto& [shard, offset, key] : places) {
    const std::string_view entry = entries_.at(*key);
    Verify(*key, entry);
    unreleased += BytesOf(entry).view.size();
    if (unreleased < kVerifiedAtOnce) continue;
    shard->file->Release();
    unreleased = 0;
  }
}

void Checkpoint::ReadIndex() {
  const std::string_view table = index_.text();
  std::string_view footer = Part(table, table.size() - kFooterSize, kFooterSize);
  if (!footer.ends_with(EncodeLittleEndian(kTableMagic, sizeof(kTableMagic)))) {
    throw DataLoss("it is cut short, or is no index");
  }
  TakeBlock(table, footer);  // A block for metadata, which checkpoints leave empty.
  std::map<std::string, std::string_view> blocks;
  AddEntries(TakeBlock(table, footer), blocks);
  for (auto& [last_key, handle] : blocks) AddEntries(TakeBlock(table, handle), entries_);
  if (!entries_.contains("")) throw DataLoss("it has no header");
}

void Checkpoint::OpenShards(const std::filesystem::path& prefix) {
  const std::string_view header = entries_.at("");
  if (FindNumber(header, kIsBigEndian).value_or(0) != 0) {
    throw Unimplemented("{} was written on a big-endian machine", index_path_.string())
        .WithAdvice("Load and save the model with TensorFlow on a little-endian one.");
  }
  const int64_t count = FindNumber(header, kShardCount).value_or(0);
  for (int64_t i = 0; i < count; ++i) {
    const std::filesystem::path path = fmt::format("{}.data-{:05}-of-{:05}", prefix.string(), i, count);
    shards_.push_back({path, std::make_shared<const MappedFile>(path)});
  }
}

const Checkpoint::Shard& Checkpoint::ShardOf(std::string_view entry) const {
  const uint64_t shard = FindNumber(entry, kShard).value_or(0);
  if (shard >= shards_.size()) throw Damaged(index_path_, "it names a shard that it does not count");
  return shards_[shard];
}

SharedBytes Checkpoint::BytesOf(std::string_view entry) const {
  const std::shared_ptr<const MappedFile>& file = ShardOf(entry).file;
  const std::string_view bytes =
      Part(file->text(), FindNumber(entry, kOffset).value_or(0), FindNumber(entry, kSize).value_or(0));
  return {std::as_bytes(std::span(bytes)), file};
}

void Checkpoint::Verify(const std::string& key, std::string_view entry) const {
  const Shard& shard = ShardOf(entry);
  try {
    std::string_view bytes = AsText(BytesOf(entry).view);
    // Variants, such as the state of a data set's iterator, are never read.
    if (DataTypeOf(entry) == DataType::kVariant) return;
    uint32_t checksum = 0;
    if (DataTypeOf(entry) == DataType::kString) {
      checksum = ChecksumOfStrings(bytes, Product(ReadStaticShape(FindField(entry, kShape))));
    } else {
      for (; bytes.size() > kVerifiedAtOnce; bytes.remove_prefix(kVerifiedAtOnce)) {
        checksum = Crc32c(bytes.substr(0, kVerifiedAtOnce), checksum);
        shard.file->Release();
      }
      checksum = Crc32c(bytes, checksum);
    }
    const std::string_view stored = FindField(entry, kChecksum);
    if (MaskCrc(checksum) != (stored.empty() ? 0 : StoredChecksum(stored))) throw DataLoss("the checksum is wrong");
  } catch (const Error& error) {
    throw Damaged(shard.path, fmt::format("{} at the tensor {}", error.summary(), key));
  }
}

HostTensor Checkpoint::Read(const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end() || key.empty()) {
    throw NotFound("the checkpoint {} has no tensor {}", index_path_.string(), key)
        .WithAdvice("Use the variables folder that was saved with this saved_model.pb.");
  }
  const std::string_view entry = found->second;
  if (IsSliced(entry)) {
    throw Unimplemented("the checkpoint holds the tensor {} in slices", key)
        .WithAdvice("Save the model without a partitioner and without MaxShardSizePolicy.");
  }
  HostTensor tensor{key, Type(ElementTypeOf(DataTypeOf(entry)), ReadStaticShape(FindField(entry, kShape))),
                    BytesOf(entry)};
  if (std::ssize(tensor.bytes.view) != tensor.type.byte_size()) {
    throw Damaged(index_path_, fmt::format("the tensor {} has the wrong size for {}", key, tensor.type));
  }
  return tensor;
}

}  // namespace berth::tensorflow
