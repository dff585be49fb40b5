// A TensorFlow checkpoint: an index, which is a LevelDB table, and shards that hold the tensors one after another.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "import/tensor_files/host_tensor.h"

namespace berth::tensorflow {

class Checkpoint {
 public:
  // Maps `prefix`.index and its shards, and verifies every checksum. An error names the file and the tensor.
  explicit Checkpoint(const std::filesystem::path& prefix);

  // The tensor's bytes lie in the mapped shard, which they keep alive.
  HostTensor Read(const std::string& key) const;

 private:
  struct Shard {
    std::filesystem::path path;
    std::shared_ptr<const MappedFile> file;
  };

  void ReadIndex();
  void OpenShards(const std::filesystem::path& prefix);
  const Shard& ShardOf(std::string_view entry) const;
  SharedBytes BytesOf(std::string_view entry) const;
  void Verify(const std::string& key, std::string_view entry) const;

  std::filesystem::path index_path_;
  MappedFile index_;
  std::map<std::string, std::string_view> entries_;
  std::vector<Shard> shards_;
};

}  // namespace berth::tensorflow
